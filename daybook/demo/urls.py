from django.urls import include, path, re_path

from daybook.demo import views

urlpatterns = [
    path("demo/sign-in/", views.sign_in, name="demo_sign_in"),
    path("sandbox/", views.sandbox, name="sandbox"),
    path("sandbox/home/", views.home, name="sandbox_home"),
    # Shaped as Slack's own links are, so that those in posts and reviews lead here.
    re_path(r"^archives/(?P<channel>\w+)(?:/p(?P<linked>[0-9]{16}))?/?$", views.sandbox),
    path("", include("daybook.urls")),
]
