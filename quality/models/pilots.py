from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models import Project
from annotation.models.projects import build_range_validators
from crowdgold_core import limits

MAX_PILOT_SAMPLE_SIZE = 5_000


class Pilot(models.Model):
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH // 2, unique=True)  # prefix of its rounds' names
    corpus = models.ForeignKey("corpus.Corpus", models.PROTECT, related_name="pilots")
    lead = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="led_pilots")
    annotators = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="pilots")
    size = models.PositiveIntegerField(default=150, validators=build_range_validators(1, MAX_PILOT_SAMPLE_SIZE))
    single_clauses = models.BooleanField(default=False)
    target_kappa = models.FloatField(default=0.7, validators=[MinValueValidator(0), MaxValueValidator(1)])
    main = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")  # its latest main job
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Round(models.Model):
    """One annotation round of one arm. It is a separate project, so its data is preserved."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="round")
    pilot = models.ForeignKey(Pilot, models.CASCADE, related_name="rounds")
    arm = models.PositiveSmallIntegerField()  # the scheme's number, from 1
    number = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pilot", "arm", "number"], name="one_round_a_number")]


class MainJob(models.Model):
    """A project that takes its votes and gold from one arm of a pilot, and follows that arm's later changes."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="main_job")
    pilot = models.ForeignKey(Pilot, models.CASCADE, related_name="main_jobs")
    arm = models.PositiveSmallIntegerField()
    majority = models.BooleanField(default=False)  # a majority makes gold, and not only unanimity
    # The value of `get_source_version` at the last synchronization.
    synced_version = models.CharField(max_length=100, blank=True, default="")
    untranslated_count = models.PositiveIntegerField(default=0)  # the pilot's votes with a label that the project lacks


class Remark(models.Model):
    """A comment in the discussion of one sentence in one arm."""

    pilot = models.ForeignKey(Pilot, models.CASCADE, related_name="remarks")
    arm = models.PositiveSmallIntegerField()
    segment = models.ForeignKey("corpus.Segment", models.CASCADE, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
