package tofu

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/sealed"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/written"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// keptPlanFile is where the plan's file lies, within the module, in a saved plan's archive.
const keptPlanFile = ".terraform/holdfast.tfplan"

// savedPlan is snapshot.SavedPlan.Details. The archive beside it has the plan's file, the remote modules and the files
// that planning wrote, by their paths within the job's Tmp.
type savedPlan struct {
	// JSON is what the CLI printed for the plan, which spares the apply that command.
	JSON json.RawMessage `json:"json,omitempty"`
	// Key is set if the state is encrypted, since the JSON and the plan's file have all of that. It is encrypted as the state
	// is. It seals the file, and the JSON, which is then in SealedJSON.
	Key        []byte `json:"key,omitempty"`
	SealedJSON []byte `json:"sealedJSON,omitempty"`

	Warnings []tfjson.Diagnostic `json:"warnings,omitempty"`
	MadeAt   time.Time           `json:"madeAt"`
	Frozen   frozen              `json:"frozen"`
	Sources  string              `json:"sources"`
	// Modes has the permissions of the files that planning wrote, which an archive does not keep.
	Modes map[string]fs.FileMode `json:"modes,omitempty"`
	// Operation is the UID of the StackOperation that was planned, if any.
	Operation string `json:"operation,omitempty"`

	LockFile     []byte `json:"lockFile,omitempty"`
	Platform     string `json:"platform"`
	Requirements string `json:"requirements"`
}

// frozen is what a plan's file has fixed, or is valid only with.
type frozen struct {
	Tool   string `json:"tool"`
	Serial int64  `json:"serial"`
	// The rest are digests.
	State     string `json:"state"`
	Variables string `json:"variables"`
	Backend   string `json:"backend"`
	// Setting covers the folder, the providers and what the plan is limited to.
	Setting string `json:"setting"`
}

func (e *tofuEngine) frozenNow() frozen {
	env, variables := e.job.Environment(), maps.Clone(e.files)
	delete(variables, overrideFile)
	for name, value := range env {
		if strings.HasPrefix(name, "TF_VAR_") {
			variables["$"+name] = []byte(value)
		}
	}
	// An operation's flags stand in for the spec's targets.
	limits := append(slices.Clone(e.options.Targets), e.planFlags...)
	return frozen{
		Tool: e.tool.String(), Serial: e.state.Serial, State: e.state.digest(), Variables: digestFiles(variables),
		Backend: digestFiles(map[string][]byte{
			"block": e.files[overrideFile], "settings": e.backendConfig(env), "encryption": []byte(env["TF_ENCRYPTION"]),
		}),
		Setting: digestFiles(map[string][]byte{
			"lock": e.lockFile(), "flags": fmt.Appendf(nil, "%q %q %q %t", e.job.Dir, e.options.Workspace, limits, e.options.Destroy),
		}),
	}
}

// since is a sentence on what has changed since a plan's file was made. It is empty if nothing has.
func (now frozen) since(then frozen) string {
	switch {
	case now.Serial != then.Serial:
		return fmt.Sprintf("The state has moved from serial %d to %d.", then.Serial, now.Serial)
	case now.State != then.State:
		return "The state has been replaced."
	case now.Tool != then.Tool:
		return fmt.Sprintf("The CLI is %s, and was %s.", now.Tool, then.Tool)
	case now.Variables != then.Variables:
		return "A variable has changed."
	case now.Backend != then.Backend:
		return "The backend's settings have changed."
	case now.Setting != then.Setting:
		return "The run's folder, providers or targets have changed."
	}
	return ""
}

// sourcesDigest covers the files that the module is known to read, and the job's variables and environment. It must be
// taken before init.
func (e *tofuEngine) sourcesDigest() (string, error) {
	files, err := tarball.Part{Paths: e.needs()}.Pack(e.job.Root, 0)
	inputs, _ := json.Marshal([][]snapshot.Binding{e.job.Inputs.Env, e.job.Inputs.Config}) // They were decoded from JSON.
	return digestFiles(map[string][]byte{"files": files, "inputs": inputs}), err
}

// save packs what another worker needs to apply the plan.
func (e *tofuEngine) save(ctx context.Context, p *plan, outcome *engine.Outcome) (err error) {
	paths := e.written.Paths()
	details := savedPlan{
		Warnings: p.warnings, MadeAt: time.Now(), Frozen: e.frozenNow(), Sources: e.sources, Modes: e.written.Modes(paths),
		LockFile: e.lockFile(), Platform: platform, Requirements: e.requirements, Operation: e.operationUID(),
	}
	if e.verifiedLockFile != nil {
		details.LockFile = e.verifiedLockFile
	}
	var key *sealed.Key
	whole := p.whole
	if p.empty() && len(e.options.Webhooks) == 0 {
		whole = &tfjson.Plan{FormatVersion: whole.FormatVersion, Checks: whole.Checks}
	} else if key, details.Key, err = e.newKey(ctx); err != nil {
		return failed(tofuopts.PlanFailed, "Cannot encrypt the plan", err)
	}
	saved := &snapshot.SavedPlan{}
	if details.JSON, err = json.Marshal(whole); err != nil {
		return err
	}
	if key != nil {
		details.JSON, details.SealedJSON = nil, key.Seal(details.JSON)
	}
	if saved.Details, err = json.Marshal(details); err != nil {
		return err
	}
	outcome.Saved = saved
	if p.empty() {
		return nil
	}

	saved.Archive, err = e.pack(p, key, paths)
	if errors.Is(err, sizelimit.ErrTooLarge) {
		outcome.Events = append(outcome.Events, contract.Event{Warning: true, Reason: contract.ReasonSourceNotKept, Message: fmt.Sprintf(
			"The plan's file, its modules and what planning wrote are over the %d bytes that can be kept, so the apply will plan again.",
			e.job.MaxSavedBytes)})
		return nil
	}
	return err
}

func (e *tofuEngine) pack(p *plan, key *sealed.Key, writtenPaths []string) ([]byte, error) {
	content, err := os.ReadFile(p.file)
	if err != nil {
		return nil, err
	}
	if key != nil {
		content = key.Seal(content)
	}
	if err := writeWithin(e.job.Dir, map[string][]byte{keptPlanFile: content}); err != nil {
		return nil, err
	}
	paths := append([]string{filepath.Join(e.job.Dir, keptPlanFile), filepath.Join(e.job.Dir, modulesDir)}, writtenPaths...)
	return tarball.Part{Paths: paths}.Pack(e.job.Tmp, e.job.MaxSavedBytes)
}

// unpackReviewed reads the job's reviewed plan, and unpacks its archive into the scratch folder.
func (e *tofuEngine) unpackReviewed(ctx context.Context) error {
	given := e.job.Reviewed
	if given == nil || e.reviewed != nil {
		return nil
	}
	var details savedPlan
	if err := json.Unmarshal(given.Details, &details); err != nil {
		return err
	}
	if details.Operation != e.operationUID() {
		return nil // An operation's plan and the stack's own have nothing in common.
	}
	e.reviewed = &details
	if given.Archive == nil {
		return nil
	}
	into := e.reviewedCopy(e.job.Tmp)
	if err := os.MkdirAll(into, 0o700); err != nil {
		return err
	}
	return tarball.Unpack(ctx, bytes.NewReader(given.Archive), into, 0)
}

// reviewedCopy is where the reviewed plan's archive has what belongs at a path within the job's Tmp.
func (e *tofuEngine) reviewedCopy(path string) string {
	return filepath.Join(e.job.Scratch, "reviewed", strings.TrimPrefix(path, e.job.Tmp))
}

// unsealReviewed decrypts the reviewed plan, if it is sealed. If the module's keys no longer open it, the job goes on as
// if none had been kept, and the runner compares a new plan's id with the reviewed one.
func (e *tofuEngine) unsealReviewed(ctx context.Context) error {
	if e.reviewed == nil || e.reviewed.Key == nil {
		return nil
	}
	key, err := e.openKey(ctx, e.reviewed.Key)
	if err != nil {
		e.job.Log("Cannot decrypt the plan that was kept, so it is made again: " + err.Error())
		e.reviewed = nil
		return ctx.Err()
	}
	e.reviewed.Key = nil
	if e.reviewed.JSON, err = key.Open(e.reviewed.SealedJSON); err != nil {
		return err
	}
	file := filepath.Join(e.reviewedCopy(e.job.Dir), keptPlanFile)
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if content, err = key.Open(content); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}

// reviewedPlan reads the reviewed plan. Its file is not set if that was not kept.
func (e *tofuEngine) reviewedPlan() (*plan, error) {
	var whole tfjson.Plan
	whole.UseJSONNumber(true)
	if err := json.Unmarshal(e.reviewed.JSON, &whole); err != nil {
		return nil, fmt.Errorf("reading the reviewed plan: %w", err)
	}
	p := &plan{file: filepath.Join(e.job.Scratch, "tfplan-reviewed"), warnings: e.reviewed.Warnings}
	if err := os.Rename(filepath.Join(e.reviewedCopy(e.job.Dir), keptPlanFile), p.file); errors.Is(err, fs.ErrNotExist) {
		p.file = ""
	} else if err != nil {
		return nil, err
	}
	e.fillPlan(p, &whole)
	p.document.Providers = selectedProviders(e.reviewed.LockFile)
	return p, nil
}

// restoreWritten puts back the files that the reviewed plan wrote.
func (e *tofuEngine) restoreWritten() error {
	if e.job.Reviewed.Archive == nil {
		return nil
	}
	return written.Restore(e.reviewedCopy(e.job.Tmp), e.job.Tmp, e.reviewed.Modes)
}
