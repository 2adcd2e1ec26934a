from django.apps import apps
from django.contrib import admin
from django.urls import include, path

# Tasks are only wake-ups, so there is nothing to manage; and django-q2's pages would let one name any function.
admin.site.unregister(list(filter(admin.site.is_registered, apps.get_app_config("django_q").get_models())))

urlpatterns = [
    path("", include("daybook.web.urls")),
    path("admin/", admin.site.urls),
]
