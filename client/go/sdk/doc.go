// Package sdk does a controller's duties towards podplan, so that a controller holds no planning logic.
//
// A [Client] calls the planner. A [Store] watches what plans read, and keeps each object trimmed and encoded. A
// [Driver] reconciles one kind of subject with the two, and an [Admitter] answers for a webhook.
package sdk
