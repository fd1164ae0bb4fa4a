"""Times every URL pattern, in a transaction that is rolled back to leave the installation unchanged."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

from django.db import connection, transaction
from django.urls import URLPattern, URLResolver, get_resolver, reverse

from annotation.models import Feedback, Project
from annotation.services.feedback import store_feedback
from benchmarks.scale.clients import InProcessAnnotator, create_client
from benchmarks.scale.study_builder import PROJECT_NAME
from benchmarks.scale.timings import BenchmarkTiming, TimingsByName
from crowdgold_core.accounts.models import User
from crowdgold_core.db import sql
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.execution import get_due_job_ids, run_job
from crowdgold_core.schemes.loading import serialize_scheme
from quality.models import Pilot

MAX_REPETITIONS = 5
LAST_PAGE_QUERY, NO_MATCH_QUERY = "before=end", "q=zzz"
QUERIES = {
    "corpus": (LAST_PAGE_QUERY, NO_MATCH_QUERY, "q=bada", "genre=news"),
    "api-corpus-sentences": (NO_MATCH_QUERY,),
    "project-items": (
        *(LAST_PAGE_QUERY, NO_MATCH_QUERY, "q=bada", "label=fear&genre=blog", "state=split", "status=open", "gold=yes"),
        *("worker=1", "worker=1&missed=yes", "top=fear&measured=yes", "earlier=joy&label=fear"),
    ),
    "api-items": (LAST_PAGE_QUERY, NO_MATCH_QUERY),
    "project-workers": (LAST_PAGE_QUERY, NO_MATCH_QUERY, "show=tainted"),
    "project-adjudicate": (LAST_PAGE_QUERY,),
    "project-gold": (LAST_PAGE_QUERY, NO_MATCH_QUERY, "show=suspect"),
}
WriteRequest = tuple[str, str, dict[str, Any]]  # method, URL name, body


def list_write_requests(project: Project, item_id: int, lead: User) -> list[WriteRequest]:
    return [
        ("patch", "api-project", {"paused": True}),
        ("patch", "api-project", {"judgments": 5}),
        ("patch", "api-project", {"threshold": 75}),
        ("patch", "api-project", {"aggregation": "trust"}),
        ("patch", "api-project", {"policy": "adaptive"}),
        ("delete", "api-project", {}),
        ("put", "api-project-scheme", {"scheme": serialize_scheme(project.scheme) | {"guidelines": "Read twice."}}),
        ("post", "api-projects", {"name": "another", "corpus": project.corpus_id, "scheme": "ekman6"}),
        ("post", "api-corpora", {"name": "another"}),
        ("post", "api-project-leads", {"username": lead.username}),
        ("post", "api-worker-actions", {"action": "flag"}),
        ("post", "api-worker-actions", {"action": "reject"}),
        ("post", "api-payouts", {"channel": "other"}),
        ("post", "api-disagreements", {"items": [item_id], "reason": "Look again."}),
        ("put", "api-ruling", {"label": "joy"}),
        ("post", "api-gold", {"gold": [{"text": "Nowhere in the corpus.", "label": "joy"}]}),
        ("patch", "api-gold-item", {"label": "fear", "preview": True}),
        ("patch", "api-gold-item", {"label": "fear"}),
        ("post", "api-gold-growth", {"count": 20}),
        ("post", "api-project-exports", {"format": "csv"}),
        ("post", "api-feedback-uphold", {"preview": True}),
        *(
            ("post", name, {})
            for name in (
                *("api-entrances", "api-entrance-link", "api-more-judgments", "api-gold-vouch", "api-feedback-close"),
                *("api-project-extend", "api-project-plan", "api-project-releases", "api-project-models"),
                *("api-corpus-clauses", "api-user-invitations", "api-work-leave"),
            )
        ),
    ]


def time_requests() -> TimingsByName:
    with _open_transaction():
        project, lead = Project.objects.get(name=PROJECT_NAME), User.objects.get(username="benchmark")
        project.workers.filter(pk=1).update(user=lead)  # the worker with the most HITs
        client, timings = create_client(lead), {}
        for name, annotator in (
            ("far ahead", InProcessAnnotator(project, lead)),
            ("newcomer", InProcessAnnotator(project)),
        ):
            annotator.send_work_request()
            timings[f"POST api-work-submit, {name}"] = _time_request(annotator.send_work_request, rollback=False)
        url_arguments = _create_url_arguments(project, lead)
        urls = {
            pattern.name or "": _build_url(pattern, url_arguments)
            for pattern in _iterate_url_patterns(get_resolver().url_patterns)
        }
        timed_names = {"api-work-next", "api-work-submit"}
        for name, url in urls.items():
            if url and client.get(url).status_code < 400:
                timed_names.add(name)
                for query in ("", *QUERIES.get(name, ())):
                    timings[f"GET {name} {query}"] = _time_request(partial(client.get, f"{url}?{query}"))
        for method, name, body in list_write_requests(project, url_arguments["item_id"], lead):
            timed_names.add(name)
            send_request = partial(
                getattr(client, method), f"{urls[name]}?name={PROJECT_NAME}", body, "application/json"
            )
            timings[f"{method.upper()} {name} {str(body or '')[:28]}"] = _time_request(send_request)
        print("Not timed:", ", ".join(sorted(urls.keys() - timed_names)))
    return timings


def _create_url_arguments(project: Project, lead: User) -> dict[str, Any]:
    """Create one object for each kind of URL parameter, and return their keys."""
    client, top_worker = create_client(lead), project.workers.get(pk=1)
    pilot = {"name": "pilot", "corpus": project.corpus_id, "schemes": ["plutchik8"], "annotators": ["Ann", "Bo"]}
    client.post(reverse("api-pilots"), pilot, "application/json")
    for job_id in get_due_job_ids():
        run_job(job_id)
    client.post(reverse("api-entrances", args=[project.pk]), {}, "application/json")
    store_feedback(
        top_worker, top_worker.judgments.filter(credit=0).earliest("pk").item_id, Feedback.Kind.CONTEST, "Why?"
    )
    return {
        **{"project_id": project.pk, "corpus_id": project.corpus_id, "pk": lead.pk, "user_id": lead.pk},
        **dict.fromkeys(("worker_id", "document_id", "sentence_id", "upload_id", "arm", "number"), 1),
        "item_id": project.results.filter(state="split").latest("pk").pk,
        "entrance_id": project.entrances.latest("pk").pk,
        "feedback_id": project.feedback.latest("pk").pk,
        "pilot_id": Pilot.objects.latest("pk").pk,
        "job_id": Job.objects.latest("pk").pk,
        "name": "labels-by-genre",
    }


def _iterate_url_patterns(patterns: list[Any]) -> Iterator[URLPattern]:
    for pattern in patterns:
        yield from _iterate_url_patterns(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


def _build_url(pattern: URLPattern, url_arguments: dict[str, Any]) -> str:
    url_arguments = url_arguments | {"item_id": 1} if "gold" in str(pattern.name) else url_arguments
    parameter_names = pattern.pattern.converters.keys()
    return (
        reverse(pattern.name, kwargs={key: url_arguments[key] for key in parameter_names})
        if parameter_names <= url_arguments.keys()
        else ""
    )


@contextmanager
def _open_transaction(rollback: bool = True) -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(rollback)


def _time_request(send_request: Callable[[], Any], *, rollback: bool = True) -> BenchmarkTiming:
    seconds: list[float] = []
    cpu_times: list[float] = []
    while len(cpu_times) < MAX_REPETITIONS and sum(cpu_times) < 0.5:
        with _open_transaction(rollback):
            started, cpu_before = time.perf_counter(), _get_cpu_seconds()
            response = send_request()
            response.getvalue()
            seconds.append(time.perf_counter() - started)
            cpu_times.append(_get_cpu_seconds() - cpu_before)
    error_note = f"refused: {response.getvalue()[:100]!r}" if response.status_code >= 400 else ""
    return BenchmarkTiming(median(seconds), median(cpu_times), error_note)


def _get_cpu_seconds() -> float:
    """Return the CPU time of this process plus, if it is local, that of the connection's PostgreSQL backend."""
    with suppress(OSError):
        if connection.vendor == "postgresql":
            return time.process_time() + int(Path(f"/proc/{_get_backend_pid()}/schedstat").read_text().split()[0]) / 1e9
    return time.process_time()


@cache
def _get_backend_pid() -> int:
    return sql.fetch_rows("SELECT pg_backend_pid()", [])[0][0]
