"""An operator for a kind of its own, the Pool of pool-crd.yaml, which is released in steps."""

import argparse
import logging

import podplan
from podplan.v1.facts_pb2 import Creation, ReleaseFacts, Ruling, UpdateFacts
from podplan.v1.plan_pb2 import Plan
from podplan.v1.release_pb2 import Step


class Pool(podplan.FactsForm):
    """Some pods that run one version of an image. The version serves as the revision."""

    api_version, kind, resource = "example.com/v1", "Pool", "pools"

    def facts(self, subject: podplan.Json) -> UpdateFacts:
        spec = subject["spec"]
        release = ReleaseFacts(revision=spec["version"], steps=[Step(replicas=str(it)) for it in spec.get("steps", [])])
        if approved := spec.get("approved"):
            release.ruling.CopyFrom(Ruling(revision=approved["version"], approve_step=approved["step"]))
        return UpdateFacts(replicas=spec["replicas"], max_unavailable="1", release=release)

    def new_pod(self, subject: podplan.Json, creation: Creation) -> podplan.Json:
        image = f"{subject['spec']['repository']}:{creation.revision}"
        return {"spec": {"containers": [{"name": "main", "image": image}]}}

    def status(self, subject: podplan.Json, plan: Plan) -> podplan.Json:
        return {"summary": plan.summary, "step": plan.release.step}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--planner", required=True, help="podplan-server without TLS, as HOST:PORT or unix:PATH")
parser.add_argument("--namespace", default="", help="the only one to work in, in the cluster of KUBECONFIG")

if __name__ == "__main__":
    args = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("podplan").setLevel(logging.INFO)
    podplan.Controller(podplan.Planner(args.planner), [Pool()], namespace=args.namespace, lease="pools").run()
