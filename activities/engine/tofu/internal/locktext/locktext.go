// Package locktext reads what the CLIs say of a lock on the state, which differs by backend and by version.
package locktext

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/activities/engine"
)

// The CLIs wrap their errors at any space, so each space in these patterns stands for any white space.
var (
	// lockInfo matches the block that describes a lock. Its indented lines are never wrapped.
	lockInfo  = wrappable(`Lock Info:((?:\n[\t\x20]+\S.*)+)`)
	lockField = regexp.MustCompile(`(?m)^[\t ]+(ID|Path|Who|Created):[\t ]*(.*?)[\t ]*$`)
	// heldPattern matches the backends that say in so many words that the lock is held. They may do so with no lockInfo.
	heldPattern = wrappable(`(?i)(HTTP remote state|the state is|state blob is|Workspace( is)?) already locked|` +
		`already locked for workspace creation`)
	// httpLockID and cloudLockID match the true id where lockInfo may describe the command itself.
	httpLockID  = wrappable(`HTTP remote state already locked: ID=(\S*)`)
	cloudLockID = wrappable(`already locked \(lock ID: "([^"]+)"\)`)
	// unlockPattern matches a failure to release a lock, which comes with the lockInfo of the command's own.
	unlockPattern = wrappable(`(?i)Error releasing the state lock|Error unlocking|unlocking the state in`)
	// lockStepPattern matches a backend that failed while locking or reading under the lock. After a failed read, the CLI
	// does not say whether its unlock failed too.
	lockStepPattern = regexp.MustCompile(`(?m)^(Error: )?(Error acquiring the state lock|error loading state: )`)
)

func wrappable(pattern string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(pattern, " ", `\s+`))
}

// WithoutInfo returns a text without the blocks that describe a lock.
func WithoutInfo(printed string) string { return lockInfo.ReplaceAllString(printed, "") }

// MayLeaveLock reports whether a command that failed with this text, and found no one else's lock, may have left its own.
func MayLeaveLock(printed string) bool {
	return lockStepPattern.MatchString(printed) || unlockPattern.MatchString(printed)
}

// LocksToCreateState reports whether a command locks only to write a blank state where there is none. force-unlock
// tries the same before it unlocks, and so cannot remove a lock that such a command has met.
func LocksToCreateState(command string) bool {
	return slices.Contains([]string{"init", "workspace", "pull"}, command)
}

// Parse returns nil unless a command's errors say that someone holds the lock. A lock that could not be written,
// for lack of a permission or a table, is an ordinary failure. The lock has an id only if that can remove it.
func Parse(backend, command, printed string) *engine.LockedError {
	fields := lockFields(printed)
	if backend == "pg" {
		fields = nil // It describes the command itself, also after an error of the database.
	}
	if fields == nil && !heldPattern.MatchString(printed) || unlockPattern.MatchString(printed) {
		return nil
	}
	lock := holderIn(fields)
	if found := cloudLockID.FindStringSubmatch(printed); found != nil {
		lock = engine.Lock{ID: found[1]}
	} else if found := httpLockID.FindStringSubmatch(printed); found != nil && found[1] != lock.ID {
		lock = engine.Lock{ID: found[1]} // Terraform before 1.15 describes the command itself.
	} else if found == nil && backend == "http" {
		lock = engine.Lock{} // OpenTofu does so if it cannot read the server's answer.
	}
	if backend == "local" || LocksToCreateState(command) && backend != "kubernetes" {
		lock.ID = ""
	}
	locked := &engine.LockedError{Locks: []engine.Lock{lock}}
	if lock.ID == "" {
		locked.Remedy = releaseByHand(backend, fields["Path"])
	}
	return locked
}

// lockFields returns the fields of the first lockInfo, or nil.
func lockFields(printed string) map[string]string {
	found := lockInfo.FindStringSubmatch(printed)
	if found == nil {
		return nil
	}
	fields := map[string]string{}
	for _, m := range slices.Backward(lockField.FindAllStringSubmatch(found[1], -1)) {
		fields[m[1]] = m[2]
	}
	return fields
}

func holderIn(fields map[string]string) engine.Lock {
	// GitLab gives the name of its user, and no host.
	lock := engine.Lock{ID: fields["ID"], User: fields["Who"]}
	if at := strings.LastIndexByte(lock.User, '@'); at >= 0 {
		lock.User, lock.Host = lock.User[:at], lock.User[at+1:]
	}
	// The last word is the zone's name, or its offset again.
	created := fields["Created"][:max(strings.LastIndexByte(fields["Created"], ' '), 0)]
	lock.Since, _ = time.Parse("2006-01-02 15:04:05.999999999 -0700", created) // A server need not give the time.
	return lock
}

// releaseByHand says how a lock ends that Holdfast cannot remove. path is the lock's own Path.
func releaseByHand(backend, path string) string {
	const ifDead = "The CLI cannot remove this lock. If its holder is dead, "
	switch backend {
	case "local":
		return "The lock on a file ends with its holder's process."
	case "pg":
		return "PostgreSQL releases the lock when its holder's session ends, and lists it in pg_locks as an advisory lock."
	case "consul":
		return "Consul releases the lock when its holder's session ends."
	case "kubernetes":
		return ifDead + "delete the Lease that is named lock- and the name of the state's Secret."
	case "azurerm":
		return ifDead + "break the lease of the state's blob." // Its path may have a signature.
	case "s3":
		return ifDead + "delete the object " + path + ".tflock, or in DynamoDB the item whose LockID is " + path + "."
	case "gcs", "cos":
		return ifDead + "delete the object " + path + "."
	case "oci":
		return ifDead + "delete the object " + path + ".lock."
	case "oss":
		return ifDead + "delete the row whose LockID is " + path + " in Tablestore."
	}
	return ifDead + "release it on the server."
}
