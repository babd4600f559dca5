package gc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/orphan"
)

func TestAnOrphanRecordThatCannotBeReadKeepsItsSnapshots(t *testing.T) {
	for deployment, garbage := range map[string][]string{`{"format":1}`: {"inputs-1"}, `{"format":99}`: nil, `{"format":1,"fence":true}`: nil, `[]`: nil} {
		o := orphan.Decode(holdfastv1.OrphanRecord{Spec: holdfastv1.OrphanRecordSpec{Deployment: apiextensionsv1.JSON{Raw: []byte(deployment)}}})
		assert.Equal(t, garbage, sparingOrphans([]string{"inputs-1"}, o.Owner, []orphan.Record{o}), deployment)
	}
}
