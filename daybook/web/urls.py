from django.urls import include, path

from daybook.web import jobs
from daybook.web.editions import views as editions
from daybook.web.overview import views as overview
from daybook.web.reviews import views as reviews

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("briefs/<slug:slug>/sources/", overview.sources, name="sources"),
    path("jobs/<slug:slug>/", jobs.job_page, name="job"),
    path("jobs/<slug:slug>/effects/<int:pk>/", jobs.effect_page, name="job_effect"),
    path("jobs/<slug:slug>/bookmarks/<int:pk>/", jobs.bookmark_page, name="job_bookmark"),
    path("reviews/", reviews.queue, name="reviews"),
    path("reviews/together/", reviews.together, name="reviews_together"),
    path("reviews/<int:pk>/", reviews.review, name="review"),
    path("editions/", editions.editions, name="editions"),
    path("editions/<int:pk>/", editions.edition, name="edition"),
    path("", include("daybook.web.accounts.urls")),
    path("", include("daybook.web.admin.urls")),
    path("", include("daybook.web.audit.urls")),
    path("", include("daybook.web.briefs.urls")),
]
