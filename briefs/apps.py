from django.apps import AppConfig


class BriefsConfig(AppConfig):
    name = "briefs"

    def ready(self) -> None:
        from briefs.delivery.policy import BriefPolicy
        from briefs.models import Brief
        from reconciliation import policy

        policy.register(Brief.KIND, BriefPolicy())
