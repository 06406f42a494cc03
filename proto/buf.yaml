version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  # The service is podplan.v1.Planner, not PlannerService.
  service_suffix: Planner
breaking:
  use:
    - FILE
