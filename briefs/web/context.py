from django.http import HttpRequest

from briefs.operations import health


def site(request: HttpRequest) -> dict[str, object]:
    return {"is_stalled": health.is_stalled}
