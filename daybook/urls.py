from django.apps import apps
from django.contrib import admin
from django.urls import include, path

# Tasks are only wake-ups, so there is nothing to manage; and django-q2's pages would let one name any function.
# allauth's tables stay empty, and its pages would offer a second place to configure providers.
_foreign = [model for model in apps.get_models() if model._meta.app_label in ("django_q", "account", "socialaccount")]
admin.site.unregister(list(filter(admin.site.is_registered, _foreign)))

urlpatterns = [
    path("", include("daybook.web.urls")),
    path("api/v1/", include("daybook.api.urls")),
    path("admin/", admin.site.urls),
]
