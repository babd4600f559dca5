// Package contract has the names and messages through which the controller, the workflows and the activities meet.
// It knows neither Kubernetes nor any engine.
//
// The controller signals a Desired to a workflow. The workflow keeps a Record, sends it back in the messages of
// controller_requests.go, and gives workers the tasks of worker_requests.go, each of which ends in a Result.
//
// A message that is stored in Kubernetes, as part of a record or a ledger, outlives its release. So a field may be
// added, but its JSON name and its meaning never change, which is why some JSON names differ from their Go names.
// No message contains a secret: secrets stay in snapshots, which messages name.
package contract
