from django.apps import AppConfig


class SimulationConfig(AppConfig):
    name = "crowdgold.apps.simulation"
    label = "simulation"
    verbose_name = "Simulation and planning"
