from django.urls import path

from daybook.web.audit import views

urlpatterns = [
    path("audit/", views.timeline, name="audit"),
    path("audit/export.csv", views.export, name="audit_export"),
]
