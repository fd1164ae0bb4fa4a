"""Django's settings. docs/admin/installing.md lists the environment variables that they come from."""

import os
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from crowdgold.runtime import environment

HOME = environment.get_data_directory()
FILES = HOME / "files"  # uploads, exports and models; backed up with the database
RUN = HOME / "run"  # locks, progress and uploads in transit: nothing here outlives its process
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
FILES.mkdir(exist_ok=True)
RUN.mkdir(exist_ok=True)

SECRET_KEY = environment.get_or_create_secret_key(HOME)
DEBUG = False
DATABASES = {"default": environment.get_database_settings(HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = environment.get_redis_url()
METRICS_TOKEN = os.environ.get("CROWDGOLD_METRICS_TOKEN", "")

OWN_APPS = [
    "crowdgold_core.ui",
    "crowdgold_core.accounts",
    "crowdgold_core.jobs",
    "corpus",
    "annotation",
    "quality",
    "crowdgold.apps.exports",
    "crowdgold.apps.imports",
    "crowdgold.apps.pilots",
    "crowdgold.apps.simulation",
    "crowdgold.apps.training",
    "crowdgold.apps.system",
]
INSTALLED_APPS = [
    *OWN_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "crowdgold.http.middleware.RequestLimitMiddleware",
    "django.middleware.common.CommonMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "crowdgold.http.duplicate_forms.DuplicateFormMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "crowdgold.http.project_scope.ProjectScopeMiddleware",
]
ROOT_URLCONF = "crowdgold.urls"
WSGI_APPLICATION = "crowdgold.wsgi.application"

# The wheel has templates/ and static/ inside this package; a checkout has them beside it.
_package_directory = Path(__file__).resolve().parent
_assets_directory = _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent
_reload_assets = bool(os.environ.get("CROWDGOLD_LIVE_ASSETS"))
_template_loaders = ["django.template.loaders.filesystem.Loader", "django.template.loaders.app_directories.Loader"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets_directory / "templates"],
        "OPTIONS": {
            "loaders": _template_loaders
            if _reload_assets
            else [("django.template.loaders.cached.Loader", _template_loaders)],
            "builtins": ["crowdgold_core.ui.templatetags.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "crowdgold_core.accounts.links.get_link_context",
            ],
        },
    }
]
FORM_RENDERER = "crowdgold_core.ui.forms.FormRenderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets_directory / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = _reload_assets

USE_I18N = False
TIME_ZONE = "UTC"

PUBLIC_URL = environment.get_public_url()
_public_url_parts = urlsplit(PUBLIC_URL)
_uses_https = _public_url_parts.scheme == "https"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *os.environ.get("CROWDGOLD_OTHER_HOSTS", "").split()]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(_public_url_parts.netloc.removesuffix(f":{_public_url_parts.port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# Crowdgold does not terminate TLS, so an https URL implies a reverse proxy.
PROXIES = environment.get_proxy_count(default=int(_uses_https))
if _uses_https:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public_url_parts.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$", "^metrics$"]
    SECURE_HSTS_SECONDS = 30 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["crowdgold_core.accounts.sessions.AuthenticationBackend"]
SESSION_ENGINE = "crowdgold_core.accounts.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
SESSION_COOKIE_AGE = 90 * 86_400  # a crowd worker has no password to sign in again
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
CSRF_FAILURE_VIEW = "crowdgold.http.errors.handle_csrf_failure"

DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20  # any request body but a file
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1_000
FILE_UPLOAD_TEMP_DIR = RUN

globals().update(environment.get_mail_settings())
EMAIL_BACKEND = "crowdgold.runtime.mail.EmailBackend"
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = os.environ.get("CROWDGOLD_MAIL_FROM") or f"crowdgold@{_public_url_parts.hostname or 'localhost'}"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "crowdgold_core.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "crowdgold.http.parsers.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_PAGINATION_CLASS": "crowdgold.http.pagination.ApiKeysetPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "crowdgold.http.errors.handle_api_exception",
    "URL_FORMAT_OVERRIDE": None,  # `format` names an export format here
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Crowdgold",
    "VERSION": version("crowdgold"),
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],  # choices stay inline; as named components, two fields called "kind" would clash
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "crowdgold.runtime.log_redaction.SecretRedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
