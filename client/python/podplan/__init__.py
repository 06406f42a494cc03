"""Does a controller's duties for podplan, so that your controller holds no planning logic."""

from podplan.cluster import Cluster, Json
from podplan.controller import Controller
from podplan.facts import FactsForm
from podplan.planner import Planner
from podplan.scope import OutOfScope

__all__ = ["Cluster", "Controller", "FactsForm", "Json", "OutOfScope", "Planner"]
