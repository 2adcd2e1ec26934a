"""These come before the admin's own, so that there is one sign-in, and it is throttled."""

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.views.generic import RedirectView


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
    if not request.user.is_staff:
        raise PermissionDenied("The admin pages are for admins.")
    return redirect("admin:index")


urlpatterns = [
    path("admin/login/", sign_in),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password_change")),
]
