package doctor

import (
	"cmp"

	"holdfast.dev/holdfast/internal/diagnosis"
)

// checkArchive finds only warnings, since no run needs the archive.
func checkArchive(own diagnosis.Archive, pools []diagnosis.Pool) []Finding {
	const mend = "Check the bucket, and the credentials and egress of %s; see docs/archive.md."
	found := Archive.note(OK, "The controller reaches the archive %s.", own.Location)
	switch {
	case own.Location == "":
		found = Archive.note(OK, "There is no archive, so only the latest runs are on record.")
	case own.WriteFailure != "":
		found = Archive.note(Warning, "The controller cannot write to the archive %s, so runs' records wait in its outbox: %s.",
			own.Location, clause(own.WriteFailure)).fix(mend, "the controller")
	case own.ReadFailure != "":
		found = Archive.note(Warning, "The controller cannot read the archive %s, so nobody can see past runs: %s.",
			own.Location, clause(own.ReadFailure)).fix(mend, "the controller")
	case own.Late > 0:
		found = Archive.note(Warning, "The outbox has entries that the archive %s has not taken for minutes (%d).", own.Location, own.Late).
			fix("Read the log of the controller that leads.")
	}

	findings := []Finding{found}
	for _, pool := range pools {
		switch {
		case !answered(pool):
		case pool.Archive.Location != own.Location:
			findings = append(findings, Archive.note(Warning,
				"The archive of the pool %s is %s and the controller's is %s, so nobody can read the pool's logs from an archive.",
				pool.Name, cmp.Or(pool.Archive.Location, "none"), cmp.Or(own.Location, "none")).
				fix("Give both the same --archive, as the chart's archive does."))
		case pool.Archive.WriteFailure != "":
			findings = append(findings, Archive.note(Warning, "The last upload of a worker of the pool %s failed, so logs may be lost: %s.",
				pool.Name, clause(pool.Archive.WriteFailure)).fix(mend, "the workers"))
		}
	}
	return findings
}
