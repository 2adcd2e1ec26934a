from django.apps import apps
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from daybook.web.accounts import views

urlpatterns: list[URLPattern | URLResolver] = [
    path("accounts/", views.account, name="account"),
    path("accounts/slack/<token>/", views.connect_slack, name="connect_slack"),
    path("accounts/login/", views.SignIn.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", views.ChangePassword.as_view(), name="password_change"),
    path("accounts/password/<uidb64>/<token>/", views.SetPassword.as_view(), name="set_password"),
    path("accounts/first/<token>/", views.first_admin, name="first_admin"),
]
if apps.is_installed("allauth"):
    urlpatterns.append(path("", include("daybook.web.accounts.oidc")))
