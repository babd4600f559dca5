package harness

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/internal/audit"
)

// settleTime is how long a status may lag behind the cloud before the audit takes that for a fault.
const settleTime = 90 * time.Second

// audits holds the audit of each test that has a world.
var audits sync.Map

// testAudit covers all the worlds of one test.
type testAudit struct {
	*audit.Auditor
	env *Env
	// logsFrom holds the size that each log had when the test began.
	logsFrom map[string]int64
	once     sync.Once
}

// auditOf returns the test's audit, which it starts if need be.
func (e *Env) auditOf(tb testing.TB) *testAudit {
	if found, exists := audits.Load(tb); exists {
		return found.(*testAudit) //nolint:forcetypeassert // It is the only type stored.
	}
	a := &testAudit{Auditor: audit.New(e.Client, devenv.Namespace), env: e, logsFrom: map[string]int64{}}
	for _, name := range []string{"controller", "worker", "temporal"} {
		if log, err := os.Stat(e.LogPath(name)); err == nil {
			a.logsFrom[name] = log.Size()
		}
	}
	audits.Store(tb, a)
	tb.Cleanup(func() {
		a.Stop()
		audits.Delete(tb)
	})
	return a
}

// AuditBeforeCleanup has the test's final audit come before the cleanups that are registered so far.
// Whatever starts a server that holds states calls it, after it has registered that server's end.
func AuditBeforeCleanup(tb testing.TB) {
	tb.Cleanup(func() {
		if found, exists := audits.Load(tb); exists && !tb.Failed() && !tb.Skipped() {
			a := found.(*testAudit) //nolint:forcetypeassert // It is the only type stored.
			a.once.Do(func() { assert.NoError(tb, a.run(), "the audit after the test") })
		}
	})
}

// Audit returns what breaks the rules that the package audit describes. Every test ends with one.
func (w *World) Audit() error { return w.audit.run() }

func (a *testAudit) run() error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	unsettled := a.Unsettled(ctx)
	for deadline := time.Now().Add(settleTime); unsettled != nil && time.Now().Before(deadline); unsettled = a.Unsettled(ctx) {
		time.Sleep(pollEvery)
	}
	if !a.HasMarks() {
		return errors.Join(unsettled, a.Broken())
	}
	errs := []error{unsettled, a.SearchArchive(a.env.ArchiveDir())}
	for name, from := range a.logsFrom {
		log, err := os.ReadFile(a.env.LogPath(name))
		a.Search("the "+name+"'s log", string(log[min(from, int64(len(log))):]))
		errs = append(errs, err)
	}
	for _, id := range a.WorkflowIDs() {
		text, err := a.env.historyText(ctx, id)
		a.Search("the history of "+id, text)
		errs = append(errs, err)
	}
	return errors.Join(append(errs, a.Broken())...)
}

// credentialKey matches the keys of a Secret whose values the audit looks for.
var credentialKey = regexp.MustCompile(`(?i)token|pass|phrase|secret|privatekey`)

// markCredentials leaves out values so short that they may turn up by chance.
func (w *World) markCredentials(data map[string]string) {
	for key, value := range data {
		if value = strings.TrimSpace(value); credentialKey.MatchString(key) && len(value) >= 8 {
			w.Mark(value)
		}
	}
}

// Mark has the audit look for a secret. Secret does so for the keys that are named like credentials.
func (w *World) Mark(secret string) {
	if w.audit != nil {
		w.audit.Mark(secret)
	}
}

// ExcuseLoss tells the audit that the test itself has ruined or removed the state of what is now in the cloud.
func (w *World) ExcuseLoss() { w.audit.Excuse(w.Cloud.Things()...) }
