from crowdgold.apps.training.models.trained_models import DoubtedItem, TrainedModel, get_models_directory

__all__ = ["DoubtedItem", "TrainedModel", "get_models_directory"]
