from crowdgold_core.jobs.models.job import Job

__all__ = ["Job"]
