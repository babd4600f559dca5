package publish

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// maxData is the room in a Secret or a ConfigMap, less that for a plan's id and the name of its Secret.
	maxData = corev1.MaxSecretSize - 1024
	// maxDocument is the share of that room which the compressed document may take. The text gets what it leaves.
	maxDocument = maxData * 3 / 4
)

// loadedPlan is a plan with the content of its snapshot.
type loadedPlan struct {
	ID      string
	Changes contract.Counts
	snapshot.Plan
}

// loadPlan returns snapshot.ErrUnusable, with the plan's id and counts, if the rest was not kept.
func (p *Publisher) loadPlan(ctx context.Context, o *object.Object, plan contract.Planned) (loadedPlan, error) {
	loaded := loadedPlan{ID: plan.ID, Changes: plan.Changes}
	if plan.Changes == (contract.Counts{}) && plan.Warnings == 0 {
		loaded.Document = plandoc.New(plandoc.Document{Engine: o.Spec.Inputs.Engine})
		return loaded, nil
	}
	var stored snapshot.Plan
	if err := p.Snapshots.Get(ctx, o.Ref, plan.Document, &stored); err != nil {
		return loaded, err
	}
	loaded.Plan = stored
	return loaded, nil
}

// planForm is a plan's text and packed document, which together fit in a Secret or a ConfigMap.
type planForm struct {
	text     string
	document []byte
}

func (f planForm) binaryData() map[string][]byte {
	if f.document == nil {
		return map[string][]byte{}
	}
	return map[string][]byte{holdfastv1.PlanDocumentKey: f.document}
}

func (f planForm) secretData(id string) map[string][]byte {
	data := f.binaryData()
	data[holdfastv1.PlanIDKey], data[holdfastv1.PlanKey] = []byte(id), []byte(f.text)
	return data
}

func (l loadedPlan) withValues() (planForm, error) { return l.fit(l.text(), l.Document) }

func (l loadedPlan) withoutValues() (planForm, error) {
	if l.Document == nil {
		return planForm{text: l.Changes.String() + "\n"}, nil
	}
	return l.fit(l.Document.Outline(), l.Document.WithoutValues())
}

func (l loadedPlan) text() string {
	if l.Document == nil {
		return l.Text
	}
	return l.Document.Text()
}

func (l loadedPlan) fit(text string, document *plandoc.Document) (form planForm, err error) {
	if document != nil {
		form.document, err = document.Pack(maxDocument)
	}
	form.text = l.cut(text, maxData-len(form.document))
	return form, err
}

// cut takes whole lines out of the middle of a text that is too long, as its end has the warnings and the destructive
// changes. The line in their place has the counts of the whole plan.
func (l loadedPlan) cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	notice := fmt.Sprintf("Not shown here, as the plan is too large: a part of its text. In all: %s. See `holdfast plan`.\n", l.Changes)
	half := (limit - len(notice)) / 2
	head := text[:strings.LastIndexByte(text[:half], '\n')+1]
	_, tail, _ := strings.Cut(text[len(text)-half:], "\n")
	return head + notice + tail
}
