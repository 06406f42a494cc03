"""A whole controller for all of podplan's kinds. It serves no webhooks."""

import argparse
import logging

import podplan

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--planner", required=True, help="podplan-server without TLS, as HOST:PORT or unix:PATH")
parser.add_argument("--namespace", default="", help="the only one to work in, in the cluster of KUBECONFIG")

if __name__ == "__main__":
    args = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("podplan").setLevel(logging.INFO)
    podplan.Controller(podplan.Planner(args.planner), namespace=args.namespace).run()
