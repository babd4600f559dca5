package cloudformation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// AWS's limits on a template's size: in a request, and in a bucket.
const (
	maxInline   = 51_200
	maxTemplate = 1 << 20
)

// readTemplate reads the object's template, and tells the masker the values of its NoEcho parameters.
func (e *cfnEngine) readTemplate() (template, error) {
	t, err := readTemplate(e.job.Root, e.options.Template)
	if err != nil {
		problem := contract.Problemf(contract.ReasonWorkspaceFailed, "The template %s (spec.templatePath) %v.", e.options.Template, err)
		problem.Detail = cfnopts.ArtifactFailed
		return t, problem
	}
	given := e.job.Inputs.Parameters()
	for _, name := range t.noEcho() {
		e.job.Observer.Masker().AddMarked(name, cmp.Or(given[name], t.parameters()[name].Fields["Default"].Text))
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
	case len(body) == 0:
		return template{}, errors.New("is empty")
	}
	return parseTemplate(body), nil
}

// attachTemplate puts the template in a request, or uploads it to the bucket if it is too large for that. A request is
// UTF-8, so a template in another encoding is uploaded too, if there is a bucket.
func (e *cfnEngine) attachTemplate(ctx context.Context, t template, request *cfn.CreateChangeSetInput) error {
	bucket := e.options.Bucket
	if len(t.body) <= maxInline && (bucket == "" || utf8.Valid(t.body)) {
		request.TemplateBody = new(string(t.body))
		return nil
	}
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
