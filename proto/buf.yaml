version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The services are Planner and Kinds.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
