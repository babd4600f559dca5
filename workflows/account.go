package workflows

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// An earlier release stored some identities without their organization or storage account. Until that is known, the stack may
// be any account's stack of its name, and so is in the way of them all.

const (
	// The tries at a search are spread over some hours, which outlasts an upgrade of the workers or an outage of the backend.
	accountTries      = 10
	firstAccountRetry = time.Minute
	maxAccountRetry   = 4 * time.Hour
)

// accountSearch counts the tries at finding the account under one desired state.
type accountSearch struct {
	Generation int64           `json:"generation"`
	Change     contract.Change `json:"change"`
	Tries      int             `json:"tries"`
	// RetryAt is zero after the last try.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

func (s accountSearch) isFor(d contract.Desired) bool {
	return s.Tries > 0 && s.Generation == d.Generation && s.Change == d.Change
}

// accountDue is when to look for the account that the identity lacks.
func (m *memory) accountDue() time.Time {
	r, stack := m.Record, m.Record.Identity()
	switch {
	case !stack.LacksAccount():
		return time.Time{}
	case m.linkedOrganization() != "":
		return longAgo
	case m.Desired.Policy.Suspend, m.forced(), r.Deployed != nil && r.Deployed.Change.Inputs == "":
		return time.Time{}
	case r.Deployed == nil && m.peer(stack, contract.ClaimOwns) == nil && m.peer(stack, contract.ClaimLeft) == nil:
		return time.Time{}
	case m.AccountSearch.isFor(m.Desired):
		return m.AccountSearch.RetryAt
	}
	return longAgo
}

// updateLink captures the organization, the project and the stack in Pulumi Cloud's link to an update.
var updateLink = regexp.MustCompile(`^https?://.+/([\w.-]+)/([\w.-]+)/([\w.-]+)/updates/\d+$`)

// linkedOrganization is the organization that the link to the deployed stack's last update names, if there is such a link.
func (m *memory) linkedOrganization() string {
	r := m.Record
	last := slices.IndexFunc(r.History, func(run contract.Run) bool { return run.Operation == contract.Apply })
	if r.Deployed == nil || r.Current != nil || last < 0 {
		return ""
	}
	stack, link := r.Deployed.Identity, updateLink.FindStringSubmatch(r.History[last].Permalink)
	if link == nil || !strings.EqualFold(link[2], stack.Project) || !strings.EqualFold(link[3], stack.Stack) {
		return ""
	}
	return link[1]
}

// findAccount takes the account from the record if it can, and else reads the state with the deployed inputs. That is no run,
// and its failure shows nowhere. An object that has not deployed is simply fetched again.
func (l *lifecycle) findAccount(ctx workflow.Context) {
	if organization := l.linkedOrganization(); organization != "" {
		l.recordAccount(organization)
		return
	}
	search := &l.AccountSearch
	if !search.isFor(l.Desired) {
		*search = accountSearch{Generation: l.Desired.Generation, Change: l.Desired.Change}
	}
	search.Tries, search.RetryAt = search.Tries+1, time.Time{}
	if l.Record.Deployed == nil {
		l.Refetch = true
	} else if account := l.readAccount(ctx); account != "" {
		l.recordAccount(account)
	} else if search.Tries < accountTries {
		search.RetryAt = workflow.Now(ctx).Add(backoff.Delay(firstAccountRetry, maxAccountRetry, search.Tries, l.Desired.Object.UID))
	}
}

// readAccount returns nothing if the read fails, or if the object changes meanwhile.
func (l *lifecycle) readAccount(ctx workflow.Context) string {
	readCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	pending := dispatch.Start(readCtx, dispatch.RunTask(l.Desired.Policy.Pool, l.readOfDeployed(), "Find the stack's account"), &l.WarmWorker)
	for !pending.Ended {
		l.awaitUntil(ctx, time.Time{}, "", func() bool { return pending.Ended || l.signalled })
		l.signalled = false
		if l.Desired.Gone || l.forced() || !l.AccountSearch.isFor(l.Desired) {
			return ""
		}
	}
	if pending.Result.Outcome != contract.Succeeded {
		return ""
	}
	return pending.Result.Account
}

func (m *memory) recordAccount(account string) {
	r, deployed := &m.Record, *m.Record.Deployed
	stored := deployed.Identity
	deployed.Identity = stored.WithAccount(account)
	r.Deployed = &deployed
	switch {
	case r.Fetched == nil:
	case r.Fetched.Identity == stored:
		fetched := *r.Fetched
		fetched.Identity = deployed.Identity
		r.Fetched = &fetched
	case r.Fetched.Identity.Key() == stored.Key() && r.Fetched.Identity.InOtherAccount(deployed.Identity):
		// The fetch took another account's stack for the deployed one. A new fetch gives that stack a key of its own.
		r.Fetched, r.Plan = nil, nil
	}
}

// peersPredateAccount reports whether the controller listed the peers before it was told of the deployed stack's account.
func (m *memory) peersPredateAccount() bool {
	r := m.Record
	return r.Deployed != nil && slices.ContainsFunc(m.Desired.Peers, func(p contract.Peer) bool {
		onRecord := p.Identity == r.Deployed.Identity || r.Fetched != nil && p.Identity == r.Fetched.Identity
		return p.Claim != contract.ClaimUnknown && !onRecord && p.Concerns(r.Deployed.Identity)
	})
}
