// Package workflows decides what one stack does next, and which target of a rollout goes next. It does no I/O of its
// own, and knows neither Kubernetes nor any engine. What involves other objects is decided by the controller, and
// arrives in contract.Desired.
//
// This package has the workflows of one stack, StackLifecycle (lifecycle.go) and OrphanDestroy (orphan_destroy.go).
// StackRollout is in internal/rollout.
//
// # Where to start
//
// Read stackLifecycle in lifecycle.go, and then decide in decide.go. Each pass of the loop has three parts:
//
//  1. Take in what has arrived: signals.go, pending_inputs.go and requests.go.
//  2. Decide on a step (step.go), from memory alone and without changing it: decide*.go, approval.go and
//     prerequisites.go.
//  3. Carry the step out: fetch.go, adopt.go, run.go, checks.go or finalize.go. An attempt gets the controller's
//     permission in begin.go, goes to a worker through internal/dispatch, and has its result recorded in conclude.go.
//
// A StackOperation takes the same three parts, and operation.go says where they are.
//
// status.go writes each step into the record, and reporter.go sends the record to the controller in the background.
// docs/record.md explains the record's fields. The methods of memory call no controller and wait for nothing; the
// methods of lifecycle may block.
//
// # Adding a reason to wait
//
//  1. Add a Reason in internal/contract/status.go. If the workflow needs a new fact, add that to contract.Desired, or
//     to contract.Policy for a setting of the spec, and have the controller fill it in.
//  2. Add a guard that returns waiting(...). It goes in decide if it delays an apply or a preview, next to the guard
//     for prerequisites, and in decideDestroy if it delays a destroy. The order of the guards is their priority.
//  3. The wait ends with the next signal. If it should end at a known time, set the step's until.
//
// A wait in PhaseStalled counts as a failure of the target in a rollout; a wait in PhaseWaiting does not.
package workflows
