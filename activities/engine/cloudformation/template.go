package cloudformation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"unicode/utf8"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// AWS's limits on a template's size: in a request, and in a bucket.
const (
	maxInline   = 51_200
	maxTemplate = 1 << 20
)

// maxEntries has AWS's limits on the number of entries in a template's sections.
var maxEntries = map[string]int{"Resources": 500, "Parameters": 200, "Outputs": 200, "Mappings": 200}

// template is a CloudFormation template. Its body is sent unchanged, and is parsed only to be checked and counted.
type template struct {
	body      []byte
	resources int
	// digest is the same for two templates that differ only in layout and comments.
	digest []byte
}

func (e *cfnEngine) readTemplate() (template, error) {
	t, err := readTemplate(e.job.Root, e.options.Template)
	if err != nil {
		problem := contract.Problemf(contract.ReasonWorkspaceFailed, "The template %s (spec.templatePath) %v.", e.options.Template, err)
		problem.Detail = cfnopts.ArtifactFailed
		return t, problem
	}
	return t, nil
}

func readTemplate(dir, name string) (template, error) {
	var body []byte
	file, err := os.OpenInRoot(dir, name)
	if err == nil {
		defer file.Close()
		body, err = io.ReadAll(io.LimitReader(file, maxTemplate+1))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return template{}, errors.New("is not in the source")
	case err != nil:
		return template{}, fmt.Errorf("cannot be read: %w", err)
	case len(body) > maxTemplate:
		return template{}, errors.New("is over 1 MiB, the most that AWS takes; split it into nested stacks")
	case !utf8.Valid(body):
		return template{}, errors.New("is not UTF-8 text; save it as that")
	}
	return parseTemplate(body)
}

func parseTemplate(body []byte) (template, error) {
	// JSON is YAML too, except for tabs and a few escapes, which encoding it again removes.
	text := bytes.TrimPrefix(body, []byte("\ufeff"))
	if decoded, err := engine.DecodeJSON(text); err == nil {
		text, _ = json.Marshal(decoded) // It was decoded from JSON.
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return template{}, fmt.Errorf("is neither YAML nor JSON: %w", err)
	}

	entries := map[string]int{}
	if len(document.Content) > 0 && document.Content[0].Kind == yaml.MappingNode {
		for section := range slices.Chunk(document.Content[0].Content, 2) {
			entries[section[0].Value] = len(section[1].Content) / 2
		}
	}
	if entries["Resources"] == 0 {
		return template{}, errors.New("has no Resources")
	}
	for _, section := range slices.Sorted(maps.Keys(maxEntries)) {
		if entries[section] > maxEntries[section] {
			return template{}, fmt.Errorf("has %d %s, and AWS takes %d", entries[section], section, maxEntries[section])
		}
	}
	hash := sha256.New()
	writeNode(hash, &document)
	return template{body: body, resources: entries["Resources"], digest: hash.Sum(nil)}, nil
}

func writeNode(out io.Writer, node *yaml.Node) {
	_, _ = fmt.Fprintf(out, "%d %q %q %q %d;", node.Kind, node.Tag, node.Anchor, node.Value, len(node.Content))
	for _, child := range node.Content {
		writeNode(out, child)
	}
}

// attachTemplate puts the template in a request, or uploads it to the bucket if it is too large for that.
func (e *cfnEngine) attachTemplate(ctx context.Context, t template, request *cfn.CreateChangeSetInput) error {
	if len(t.body) <= maxInline {
		request.TemplateBody = new(string(t.body))
		return nil
	}
	bucket := e.options.Bucket
	key := fmt.Sprintf("flux-%s-%x.template", e.options.StackName, sha256.Sum256(t.body))
	if bucket == "" {
		return engine.Failed(cfnopts.UploadFailed,
			"The template has %d bytes, and AWS takes %d without a bucket. Set spec.templateBucket.", len(t.body), maxInline)
	}

	store := s3.NewFromConfig(e.config, func(o *s3.Options) { o.BaseEndpoint, o.UsePathStyle = e.endpoint("S3"), e.endpoint("S3") != nil })
	_, err := store.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key, ExpectedBucketOwner: &e.account})
	if err != nil {
		_, err = store.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &bucket, Key: &key, Body: bytes.NewReader(t.body),
			ExpectedBucketOwner: &e.account, ACL: s3types.ObjectCannedACLBucketOwnerFullControl,
		})
	}
	if err != nil {
		return failed(cfnopts.UploadFailed, "Cannot upload the template to "+bucket, err)
	}
	// CloudFormation fetches the template itself, so it gets the public address whatever endpoint the job uses.
	public, err := s3.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, s3.EndpointParameters{Bucket: &bucket, Region: &e.config.Region})
	request.TemplateURL = new(public.URI.JoinPath(key).String())
	return failed(cfnopts.UploadFailed, "Cannot tell the address of "+bucket, err)
}
