package backendonly

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheBackendAndItsInputsAreKept(t *testing.T) {
	assert.Equal(t, "terraform {\nbackend \"s3\" { key = var.key }\n}\nvariable \"key\" {}\n", string(Cut("main.tf", []byte(`
resource "a" "b" { c = }
terraform {
  required_version = "0.1"
  required_providers { gone = { source = "no/such" } }
  backend "s3" { key = var.key }
}
locals { broken = }
variable "key" {}
module "m" {`))))

	assert.JSONEq(t, `{"terraform": {"cloud": {}}, "locals": {"a": 1}}`,
		string(Cut("main.tf.json", []byte(`{"terraform": {"cloud": {}, "required_version": "0.1"}, "locals": {"a": 1}, "module": {}}`))))
	assert.JSONEq(t, `{"terraform": [{"backend": {}}, {}]}`,
		string(Cut("main.tf.json", []byte(`{"terraform": [{"backend": {}}, {"required_version": "0.1"}]}`))))
	assert.JSONEq(t, `{}`, string(Cut("main.tf.json", []byte(`{"module": `))))
}
