package cloudformation

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// listing is what AWS says of one change set.
type listing struct {
	changeSet, stackID string
	// prefix begins the address of each of its resources. It is empty for the root stack.
	prefix     string
	parameters []cfntypes.Parameter
	entries    []*entry
}

// entry is a change set's change to one resource.
type entry struct {
	cfntypes.ResourceChange
	address string
	// nested is the change set of a nested stack.
	nested *listing
	// before and after are absent until the values are read, and stay so if AWS gives none.
	before, after plandoc.Value
}

// list describes a change set and those nested in it.
//
// It does not ask for values. When they are asked for, AWS leaves out a resource whose properties it cannot work out,
// even one that it would replace.
func (e *cfnEngine) list(ctx context.Context, changeSet, prefix string) (*listing, error) {
	l, err := e.describeChanges(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &changeSet}, prefix)
	if err != nil {
		return nil, err
	}
	for _, listed := range l.entries {
		if listed.ChangeSetId == nil {
			continue
		}
		if listed.nested, err = e.list(ctx, *listed.ChangeSetId, listed.address+"/"); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (e *cfnEngine) describeChanges(ctx context.Context, request *cfn.DescribeChangeSetInput, prefix string) (*listing, error) {
	l := &listing{changeSet: *request.ChangeSetName, prefix: prefix}
	for pages := cfn.NewDescribeChangeSetPaginator(e.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, failed(cfnopts.CallFailed, "Cannot describe the change set", err)
		}
		if l.stackID == "" {
			l.stackID, l.parameters = aws.ToString(page.StackId), page.Parameters
		}
		for _, change := range page.Changes {
			if resource := change.ResourceChange; resource != nil {
				l.entries = append(l.entries, &entry{ResourceChange: *resource, address: prefix + aws.ToString(resource.LogicalResourceId)})
			}
		}
	}
	return l, nil
}

// changes returns the entries at every depth, without the nested stacks that are listed only because AWS lists them all.
func (l *listing) changes() (all []*entry) {
	if l == nil {
		return nil
	}
	for _, listed := range l.entries {
		within := listed.nested.changes()
		if all = append(all, within...); len(within) > 0 || !listed.onlyNested() {
			all = append(all, listed)
		}
	}
	return all
}

// differs reports whether the stack is known not to match its template. A change set with nested stacks is never empty,
// since AWS lists as changed every resource that uses a nested stack's output, in any of the stacks.
func (l *listing) differs() bool {
	return l != nil && (!slices.ContainsFunc(l.entries, (*entry).isStack) ||
		slices.ContainsFunc(l.entries, func(listed *entry) bool { return !listed.guessed() }))
}

func (en *entry) isStack() bool { return aws.ToString(en.ResourceType) == nestedStack }

func (en *entry) String() string { return label(en.address, aws.ToString(en.ResourceType)) }

// onlyNested reports whether a nested stack is listed only because AWS lists them all.
func (en *entry) onlyNested() bool {
	return en.isStack() && en.Action == cfntypes.ChangeActionModify &&
		!slices.ContainsFunc(en.Details, func(d cfntypes.ResourceChangeDetail) bool {
			return d.ChangeSource != cfntypes.ChangeSourceAutomatic
		})
}

// guessed reports whether a change is listed only because AWS cannot tell what a nested stack's outputs will be.
func (en *entry) guessed() bool {
	return en.onlyNested() || en.Action == cfntypes.ChangeActionModify && len(en.Details) > 0 &&
		!slices.ContainsFunc(en.Details, func(d cfntypes.ResourceChangeDetail) bool {
			return d.ChangeSource != cfntypes.ChangeSourceAutomatic &&
				(d.ChangeSource != cfntypes.ChangeSourceResourceAttribute || d.Evaluation != cfntypes.EvaluationTypeDynamic)
		})
}
