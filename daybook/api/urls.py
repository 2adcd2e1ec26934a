from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt

from daybook.api.views import api, refusal


@csrf_exempt
@login_not_required
def _no_such_call(request: HttpRequest) -> HttpResponse:
    return refusal(HTTPStatus.NOT_FOUND, "There is no such call. /api/v1/openapi.json lists them.")


_urls = api.urls
for _pattern in _urls[0]:  # a token takes the place of a sign-in, and a sign-in gives nothing here
    assert isinstance(_pattern, URLPattern)
    login_not_required(_pattern.callback)

urlpatterns = [re_path(r"^$", _no_such_call), path("", _urls), re_path("", _no_such_call)]
