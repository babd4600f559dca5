package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/waitview"
)

// advice is what follows the message of a view.Error, by its code. A %s stands for the command line of its remedy.
// An error with a remedy and no entry gets defaultAdvice.
var advice = map[view.Code]string{
	view.NotInstalled:       "install Holdfast, or check --context",
	view.PlanNotStored:      "`%s` may say why",
	view.PlanTextGone:       "`%s` shows what the object is doing",
	view.PlanReplaced:       "run this again",
	view.LogsForbidden:      "ask an administrator to bind it, or choose another namespace with -n",
	request.NoRunInFlight:   "`%s` keeps new ones from starting",
	request.Suspended:       "first use `%s`",
	request.Deleting:        "if you mean that, use `%s`",
	request.NotDeleting:     "first use `%s --wait=false`",
	request.WrongPlan:       "read that one with `%s`",
	request.BadResolution:   "`%s` lists them",
	request.NotAllSettled:   "`%s` lists what remains",
	request.MaybeCreated:    "look with `%s` before you run this again",
	request.RequestReplaced: "run this again",
}

const defaultAdvice = "see `%s`"

// advisedError is an error with its advice. It has no Unwrap method, so that advice is never added twice.
type advisedError string

func (e advisedError) Error() string { return string(e) }

// advise adds what to do about an error of Kubernetes, of a view or of a request. It returns any other as it is.
func (a *app) advise(err error) error {
	advised := func(text string) error { return advisedError(err.Error() + "; " + text) }
	if e, ok := errors.AsType[*view.Error](err); ok {
		switch text := advice[e.Code]; {
		case e.Remedy.Verb != "":
			return advised(fmt.Sprintf(cmp.Or(text, defaultAdvice), a.command(e.Remedy)))
		case text != "":
			return advised(text)
		}
	}
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case apierrors.IsForbidden(err):
		return advised("choose another namespace with -n, or ask an administrator for that right")
	case apierrors.IsUnauthorized(err):
		return advised("log in to the cluster again")
	case unreachable, errors.Is(err, context.DeadlineExceeded):
		return advisedError(fmt.Sprintf("cannot reach Kubernetes: %v; check --kubeconfig and --context", err))
	}
	return err
}

// adviseTree adds advice to the message of each object in a tree that could not be read.
func (a *app) adviseTree(n *waitview.Node) {
	if n.Err != nil {
		n.Message = mask.Plain(a.advise(n.Err).Error())
	}
	for _, child := range n.Children {
		a.adviseTree(child)
	}
}
