package controller

// Version is podplan's, as the chart and the planner name it.
const Version = "0.1.0"
