from django.contrib.auth.views import LogoutView
from django.urls import path

from daybook.web.accounts import views

urlpatterns = [
    path("accounts/login/", views.SignIn.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", views.ChangePassword.as_view(), name="password_change"),
    path("accounts/password/<uidb64>/<token>/", views.SetPassword.as_view(), name="set_password"),
    path("accounts/first/<token>/", views.first_admin, name="first_admin"),
]
