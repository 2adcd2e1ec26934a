from django.urls import path

from daybook.web.briefs import editor, items, own, page, setup

urlpatterns = [
    # Outside /briefs/, where any word could be a slug.
    path("new-brief/", editor.edit, name="brief_new"),
    path("my-brief/", own.my_brief, name="my_brief"),
    path("own-briefs/", own.self_service, name="self_service"),
    path("choices/", editor.choices, name="brief_choices"),
    path("schedule/", editor.timetable, name="brief_timetable"),
    path("setup/", setup.setup, name="setup"),
    path("setup/<uuid:request_id>/", setup.setup, name="setup_checks"),
    path("why/", items.why, name="why_any"),
    path("briefs/<slug:slug>/", page.brief_page, name="brief"),
    path("briefs/<slug:slug>/edit/", editor.edit, name="brief_edit"),
    path("briefs/<slug:slug>/preview/", page.preview, name="brief_preview"),
    path("briefs/<slug:slug>/preview/<uuid:request_id>/", page.preview, name="brief_previewed"),
    path("briefs/<slug:slug>/open/", items.open_items, name="brief_open"),
    path("briefs/<slug:slug>/snoozes/", items.snoozed_lines, name="brief_snoozes"),
    path("briefs/<slug:slug>/why/", items.why, name="why"),
]
