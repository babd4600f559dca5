package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

func TestAnOrphanRecordThatCannotBeReadKeepsItsSnapshots(t *testing.T) {
	for deployment, garbage := range map[string][]string{`{"format":1}`: {"inputs-1"}, `{"format":99}`: nil, `{"format":1,"fence":true}`: nil, `[]`: nil} {
		o := newOrphan(holdfastv1.OrphanRecord{Spec: holdfastv1.OrphanRecordSpec{Deployment: apiextensionsv1.JSON{Raw: []byte(deployment)}}})
		assert.Equal(t, garbage, withoutOrphans([]string{"inputs-1"}, o.owner, []orphan{o}), deployment)
	}
}
