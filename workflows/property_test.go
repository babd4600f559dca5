package workflows

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast.dev/holdfast/internal/contract"
)

// TestMain fixes the seed, so that a failure is always the change's own. To explore:
//
//	go test ./workflows -run AnyOrder -rapid.seed=0 -rapid.checks=10000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A move is one thing that the world may do to a workflow. It draws its details at
// once and acts later, perhaps while the workflow's goroutine is running.
type move func(t *rapid.T) func(h *harness)

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func changing(changes ...func(*contract.Desired)) func(*harness) {
	return func(h *harness) { h.edit(changes...) }
}

func observing(changes ...func(*contract.Desired)) func(*harness) {
	return func(h *harness) { h.observe(changes...) }
}

var moves = map[string]move{
	"commit": func(t *rapid.T) func(*harness) {
		return observing(commit(pick(t, "revision", "r1", "r1+docs", "r2", "r3")))
	},
	"edit": func(t *rapid.T) func(*harness) {
		return changing(inputs(pick(t, "stack", "dev", "dev", "prod"), pick(t, "version", 1, 2)))
	},
	"edit unannounced": func(*rapid.T) func(*harness) { return (*harness).bump },
	"suspend": func(t *rapid.T) func(*harness) {
		on := pick(t, "on", false, true)
		return changing(func(d *contract.Desired) { d.Policy.Suspend = on })
	},
	"preview": func(t *rapid.T) func(*harness) {
		return changing(previewing(pick(t, "on", false, true)))
	},
	"approval policy": func(t *rapid.T) func(*harness) {
		return changing(requiring(pick(t, "policy", "", contract.ApproveAll, contract.ApproveAll, contract.ApproveDestructive)))
	},
	"approve": func(t *rapid.T) func(*harness) {
		exact := pick(t, "exact", true, true, false)
		return func(h *harness) {
			id := "plan-"
			if plan := cmp.Or(h.record.OperationPlan(), h.record.Plan); exact && plan != nil {
				id = plan.ID
			}
			h.signal(contract.ApproveSignal, id)
		}
	},
	"ask for an operation": func(t *rapid.T) func(*harness) {
		name, action := pick(t, "name", "one", "two", "three"), pick(t, "action", actions...)
		return func(h *harness) {
			h.withdraw(name)
			h.ask(name, action)
		}
	},
	"ask for a replace": func(*rapid.T) func(*harness) {
		return func(h *harness) { h.ask(h.newValue(), contract.ActionReplace) }
	},
	"withdraw an operation": func(*rapid.T) func(*harness) {
		return func(h *harness) {
			if next, _ := h.queue(h.record); next != nil {
				h.withdraw(next.Name)
			}
		}
	},
	"drift": func(t *rapid.T) func(*harness) {
		correct := pick(t, "correct", false, true)
		return func(h *harness) {
			h.drifted = 1
			h.edit(detectingDrift(20*time.Second, correct), checkingHealth)
		}
	},
	"promote": func(t *rapid.T) func(*harness) {
		retry, revision := pick(t, "retry", false, true), pick(t, "revision", "r1", "r2")
		return func(h *harness) {
			h.observe(commit(revision), promoted(h.newValue()), func(d *contract.Desired) { d.Promotion.Retry = retry })
		}
	},
	"verify": func(t *rapid.T) func(*harness) {
		checks := pick(t, "checks", "", "health-1", "health-2")
		return func(h *harness) {
			h.edit(verifying(h.newValue()), func(d *contract.Desired) {
				d.Policy.Health = contract.HealthPolicy{Checks: checks, Interval: time.Hour}
			})
		}
	},
	"ask about a held change": func(t *rapid.T) func(*harness) {
		stack, revision := pick(t, "stack", "dev", "prod"), pick(t, "revision", "r2", "r3+docs")
		return func(h *harness) {
			h.observe(planning(h.newValue(), inputs(stack, 1), commit(revision)))
			if h.object.Policy.HasTriggerPaths {
				h.observe(digesting(revision))
			}
		}
	},
	"problem": func(t *rapid.T) func(*harness) {
		problem := pick(t, "problem", nil, contract.Problemf(contract.ReasonSpecInvalid, "No such Secret."))
		return observing(func(d *contract.Desired) { d.Problem = problem })
	},
	"prerequisite": func(t *rapid.T) func(*harness) {
		return observing(needs(pick(t, "prerequisite",
			contract.Prerequisite{Object: other}, contract.Prerequisite{Object: other, Unmet: "is not ready"}, succeededAt(epoch, "old"))))
	},
	"peer": func(t *rapid.T) func(*harness) {
		return observing(claiming(pick(t, "claim", contract.ClaimWants, contract.ClaimOwns, contract.ClaimHandsOver)))
	},
	"annotate": func(t *rapid.T) func(*harness) {
		which, value := pick(t, "annotation", "cancel", "unlock", "resolve", "reconcile"), strconv.Itoa(pick(t, "value", 1, 2, 3))
		return observing(annotate(which, value))
	},
	"signal": func(t *rapid.T) func(*harness) {
		name := pick(t, "name", contract.CancelSignal, contract.RetrySignal, contract.ForceFinalizeSignal, contract.DesiredSignal)
		payload := pick(t, "payload", oddPayloads...)
		return func(h *harness) { h.signal(name, payload) }
	},
	"delete": func(t *rapid.T) func(*harness) {
		timeout := pick(t, "finalizeTimeout", day, time.Minute, 0)
		waitsFor := pick(t, "dependents", nil, []contract.Dependent{{Object: other}})
		return func(h *harness) {
			if h.object.Deletion == nil {
				h.remove(finalizeTimeout(timeout), dependents(waitsFor...))
			}
		}
	},
	"controller": func(t *rapid.T) func(*harness) {
		latency, repeat := pick(t, "latency", 20*time.Millisecond, 3*time.Second), pick(t, "repeats", false, true)
		return func(h *harness) { h.latency, h.repeatCalls = latency, repeat }
	},
	"back up or restore etcd": func(*rapid.T) func(*harness) {
		return func(h *harness) {
			if h.restoreEtcd == nil {
				h.restoreEtcd = h.backUpEtcd()
			} else if !h.finalized {
				h.restoreEtcd()
			}
		}
	},
	"refuse writes": func(t *rapid.T) func(*harness) {
		refusal := pick(t, "refusal", nil, contract.Problemf(contract.ReasonWriteRefused, "Denied."))
		return func(h *harness) { h.statusRefusal = refusal }
	},
	"suggest continuing as new": func(*rapid.T) func(*harness) {
		return func(h *harness) {
			if h.running() {
				h.current.env.SetContinueAsNewSuggested(true)
			}
		}
	},
}

func annotate(annotation, value string) func(*contract.Desired) {
	return map[string]func(*contract.Desired){
		"cancel":    func(d *contract.Desired) { d.Requests.Cancel = value },
		"unlock":    func(d *contract.Desired) { d.Requests.Unlock = value },
		"reconcile": func(d *contract.Desired) { d.Change.Request.Flux = value },
		"resolve":   resolve(value, "bucket"),
	}[annotation]
}

// randomize puts an object through random moves, worker replies and passages of time.
// The fakes check the invariants all the while.
func randomize(t *rapid.T) *harness {
	h := newHarness(t)
	scriptWorker(t, h)
	h.object.Policy.HasTriggerPaths = pick(t, "triggerPaths", false, true)
	h.object.Policy.Approval = pick(t, "first policy", "", "", contract.ApproveAll)
	h.observe()

	names := slices.Sorted(maps.Keys(moves))
	for range rapid.IntRange(1, 30).Draw(t, "moves") {
		h.advance(pick(t, "wait", 0, 15*time.Millisecond, fetchTime+15*time.Millisecond, 3*time.Second, aRun, time.Minute))
		act := moves[pick(t, "move", names...)](t)
		switch when := pick(t, "when", "now", "now", "now", "rebuilt", contract.FetchActivity, contract.BeginActivity, applyActivity); when {
		case "now":
			act(h)
		case "rebuilt":
			act(h)
			if h.wentBack {
				break // Only one store is lost at a time.
			}
			h.rebuild()
			if h.restoreEtcd != nil {
				h.advance(time.Microsecond) // Likewise: the new workflow loads the record before a restore can replace it.
			}
		default:
			h.withAnswer(when, func() { act(h) })
		}
	}
	return h
}

func scriptWorker(t *rapid.T, h *harness) {
	runs := []reply{succeeds, fails, failsEarly, isLost, isDrained, isLocked, isPreceded, hasNoWorker, fails.leaving("bucket"), succeeds.taking(time.Minute)}
	script := func(activity string, from ...reply) {
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(from)-1), 0, 6).Draw(t, activity) {
			h.script(activity, from[i])
		}
	}
	script(contract.FetchActivity, succeeds, succeeds, sourceIsDown, isLost)
	h.changes = pick(t, "planned changes", contract.Counts{Update: 1}, contract.Counts{Create: 1}, contract.Counts{Delete: 1})
	script(contract.Plan.Activity(), succeeds, succeeds, failsEarly, isLost)
	script(contract.Preview.Activity(), succeeds, succeeds, failsEarly, isLost)
	script(contract.HealthActivity, succeeds, succeeds.taking(time.Minute), isIll, isLost)
	script(planHeldActivity, succeeds, succeeds.taking(time.Minute), failsEarly, isLost, hasNoWorker)
	script(applyActivity, runs...)
	script(destroyActivity, runs...)
	script(planOperationActivity, succeeds, succeeds, succeeds, failsEarly, isWrong, isLost, isLocked)
	script(operateActivity, append(runs, isLost.afterRecording(succeeds.Result), blockedBy(contract.ReasonPlanChanged))...)
	script(resolveActivity, succeeds.leaving(), fails, isLost)
}

// endFaults ends every fault, approves what needs it, and gives the workflow time. Preview and the approval policy stay
// as they were drawn.
func (h *harness) endFaults() {
	clear(h.scripted)
	clear(h.beforeAnswer)
	h.latency, h.statusRefusal = 20*time.Millisecond, nil
	h.edit(peers(), needs(), func(d *contract.Desired) {
		d.Problem, d.Policy.Suspend = nil, false
		d.Policy.DriftInterval, d.Policy.Health = 0, contract.HealthPolicy{}
		if d.Deletion != nil {
			d.Deletion.Dependents = nil
		}
	})
	h.advance(time.Hour)
	if h.wentBack {
		h.observe() // The controller's sweep sends the object again when the status differs from the workflow's memo.
		h.advance(time.Hour)
	}
	for range 2 * len(h.asked) {
		if plan := h.record.OperationPlan(); plan != nil && !h.finalized {
			h.signal(contract.ApproveSignal, plan.ID)
			h.advance(time.Hour)
		}
	}
	if h.record.Status.Reason == contract.ReasonCancelled || h.record.DestroyHold != nil && !h.finalized {
		h.signal(contract.RetrySignal, nil)
		h.advance(time.Hour)
	}
	// An approved plan may be of an older revision, after which the newest is planned and approved on its own.
	for i := 0; i < 2 && h.record.Plan != nil; i++ {
		h.signal(contract.ApproveSignal, h.record.Plan.ID)
		h.advance(time.Hour)
	}
}

func TestAnyOrderConvergesOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := randomize(t)
		h.endFaults()
		if h.object.Deletion == nil {
			h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
			require.Equal(t, h.object.Generation, h.record.Generation)
			require.Equal(t, h.object.Change, h.record.Reconciled.Change)
			if !h.object.Policy.Preview {
				require.Equal(t, h.object.Change, h.record.Deployed.Change)
			}
			require.Nil(t, h.record.Current)
			require.Nil(t, h.desired().Operations.Next, "an operation never ends")
			h.requirePromotionAnswered()
			h.requireIdle()

			h.remove()
			h.advance(time.Minute)
		}
		require.True(t, h.finalized, "%+v", h.record.Status)
		require.False(t, h.running())
	})
}

func TestAnyOrderEndsFinalizedThoughFaultsGoOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := randomize(t)
		clear(h.beforeAnswer)
		h.always(destroyActivity, []reply{fails, isLost, isLocked, hasNoWorker}[rapid.IntRange(0, 3).Draw(t, "lasting fault")])
		if h.object.Deletion == nil {
			h.remove()
		}
		h.edit(finalizeTimeout(time.Minute))
		h.advance(3 * time.Hour)
		require.True(t, h.finalized, "%+v", h.record.Status)
		require.False(t, h.running())
	})
}
