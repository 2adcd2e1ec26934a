"""The base settings, and the site's on top of them."""

import multiprocessing
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.utils.csp import CSP

from daybook.settings import environment, sign_in
from daybook.settings.base import *  # noqa: F403
from daybook.settings.base import DATABASES, DAYBOOK_HOME, DAYBOOK_URL, INSTALLED_APPS

DEBUG = False
SECRET_KEY = environment.text("DAYBOOK_SECRET_KEY") or environment.secret_key(DAYBOOK_HOME / "secret-key")
DAYBOOK_METRICS_TOKEN = environment.text("DAYBOOK_METRICS_TOKEN")
DAYBOOK_API_CALLS_PER_MINUTE = environment.number("DAYBOOK_API_CALLS_PER_MINUTE", 30_000, least=60, most=10**9)
DAYBOOK_LISTENERS = ["daybook.slack_app:LISTENER"]
# How long the workers may leave a heartbeat unanswered, and how long they get to finish when asked to stop.
DAYBOOK_STALL_SECONDS = environment.number("DAYBOOK_STALL_SECONDS", 45, most=3600)
DAYBOOK_DRAIN_SECONDS = environment.number("DAYBOOK_DRAIN_SECONDS", 30, most=3600)

DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)
LOGGING = {"level": "INFO"}

INSTALLED_APPS = [
    *INSTALLED_APPS,
    "django.contrib.admin",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_q",
    "axes",
]
MIDDLEWARE = [
    "daybook.monitoring.probes.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "daybook.web.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "daybook.web.middleware.ViewerZoneMiddleware",
    "daybook.web.middleware.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "daybook.urls"
WSGI_APPLICATION = "daybook.wsgi.application"

# The wheel carries the templates inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parents[1]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_package / "templates", _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "daybook.web.context.site",
                "daybook.web.accounts.views.context",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
    {"NAME": f"{_validators}.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# Behind a proxy everyone has one address, so the address alone must not lock anyone out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True

DAYBOOK_OIDC_DOMAINS = sign_in.domains("DAYBOOK_OIDC_DOMAINS")
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": sign_in.providers()}}
SOCIALACCOUNT_ADAPTER = "daybook.web.accounts.oidc.Adapter"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
if SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]:  # it is slow to load, and its tables hold nothing of ours
    _social = "allauth.socialaccount"
    INSTALLED_APPS += ["allauth", "allauth.account", _social, f"{_social}.providers.openid_connect"]
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _host := urlsplit(DAYBOOK_URL).hostname:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [DAYBOOK_URL]
if DAYBOOK_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(DAYBOOK_URL).netloc
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 86400
# HSTS for subdomains, and preloading, bind hosts that are not Daybook's.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# django-q2 forks, but makes its locks for Python's default way to start a process. That way's locks are named, need a
# process to clean up after them, and outlive a killed cluster.
multiprocessing.set_start_method("fork", force=True)
Q_CLUSTER = {
    "name": "daybook",
    "orm": "default",
    "broker_class": "daybook.workers.broker.QueueBroker",
    "timeout": 180,
    "retry": 600,
    "queue_limit": 1,
    "ack_failures": True,
    "save_limit": -1,
    "scheduler": False,
    "recycle": 25,
    "log_level": "WARNING",
}
