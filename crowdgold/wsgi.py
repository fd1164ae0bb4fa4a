"""For `manage.py runserver` and other WSGI servers. `crowdgold serve` uses `crowdgold.http.application`."""

from django.core.handlers.wsgi import WSGIHandler

from crowdgold.runtime.startup import load_django

load_django()
application = WSGIHandler()
