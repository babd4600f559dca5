package stored

import "holdfast.dev/holdfast/internal/contract"

// Record decodes an object's record of any format up to this release's. It fills in what it can of one that it refuses.
func Record(text []byte) (contract.Record, error) {
	var anyFormat struct {
		contract.Record

		// Heard is of format 1, and has no successor.
		Heard string `json:"heard"`
	}
	err := DecodeVersioned(text, &anyFormat, &anyFormat.Format, contract.RecordFormat)
	record := anyFormat.Record
	if record.Format <= 1 {
		record.Standing = standingOf(record.Status)
	}
	return record, err
}

// standingOf reads from a status of format 1 what that format had no field for.
func standingOf(status contract.Status) contract.Standing {
	switch {
	case status.Phase == contract.PhaseReady, status.Reason == contract.ReasonHeld:
		return contract.Resting
	case status.Reason == contract.ReasonHandingOver:
		return contract.Yielding
	case status.Phase == contract.PhaseWaiting, status.Phase == contract.PhaseStalled:
		return contract.Waiting
	}
	return contract.Working
}
