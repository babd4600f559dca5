// Package address reads the settings that say where the archive is, and with which credentials it is reached. It loads
// no cloud's SDK.
package address

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Scheme is the kind of bucket.
type Scheme string

// The schemes, which are those of gocloud.dev/blob.
const (
	S3     Scheme = "s3"
	GCS    Scheme = "gs"
	Azure  Scheme = "azblob"
	Folder Scheme = "file"
)

// parameters are those that each scheme's URL may have. None is a credential.
var parameters = map[Scheme][]string{
	S3:     {"endpoint", "kmskeyid", "region", "use_path_style"},
	GCS:    {"endpoint"},
	Azure:  {"endpoint", "storage_account"},
	Folder: {},
}

var (
	validBucket  = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	validPrefix  = regexp.MustCompile(`^([A-Za-z0-9_-][A-Za-z0-9._-]*/)*$`)
	validAccount = regexp.MustCompile(`^[a-z0-9]+$`)
)

// Flags are the settings that the controller and the worker share.
type Flags struct {
	URL, CredentialsDir string
}

// Bind adds the flags to a set.
func (f *Flags) Bind(set *pflag.FlagSet) {
	set.StringVar(&f.URL, "archive", "",
		"The archive of runs: s3://BUCKET/PREFIX, gs://BUCKET/PREFIX, azblob://CONTAINER/PREFIX or file:///FOLDER. The default is none.")
	set.StringVar(&f.CredentialsDir, "archive-credentials-dir", "",
		"A folder with the archive's own credentials, one in each file. The default is this process's cloud identity.")
}

// Address is where an archive is. The zero value is no archive.
type Address struct {
	Scheme Scheme
	// Bucket is the bucket's name, or the folder's path.
	Bucket string
	// Prefix is empty, or ends in a slash.
	Prefix string

	// Endpoint, if set, replaces the cloud's own.
	Endpoint string
	// Region, KMSKey and PathStyle are for S3.
	Region, KMSKey string
	PathStyle      bool
	// Account is Azure's storage account.
	Account string

	Credentials Credentials
}

// String tells one archive from another. It leaves out the endpoint, as two processes may reach one bucket by different
// ways.
func (a Address) String() string {
	text := strings.TrimSuffix(string(a.Scheme)+"://"+a.Bucket+"/"+a.Prefix, "/")
	if a.Account != "" {
		text += "?storage_account=" + a.Account
	}
	return text
}

// Parse checks the flags without any I/O. Its errors repeat no value, since a mistaken URL may have a key anywhere.
func (f Flags) Parse() (Address, error) {
	if f.URL == "" {
		return Address{}, nil
	}
	a, err := parse(f.URL)
	if err != nil {
		return Address{}, fmt.Errorf("--archive: %w; see docs/archive.md", err)
	}
	if f.CredentialsDir != "" {
		dir, err := filepath.Abs(f.CredentialsDir)
		if err != nil {
			return Address{}, fmt.Errorf("--archive-credentials-dir: %w", err)
		}
		a.Credentials = Credentials(dir)
	}
	return a, nil
}

func parse(text string) (Address, error) {
	const noCredentials = "credentials belong in the files of --archive-credentials-dir"
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || u.Fragment != "" {
		return Address{}, errors.New("it is not a URL such as s3://bucket/prefix?region=eu-west-1, and " + noCredentials)
	}
	a := Address{Scheme: Scheme(u.Scheme), Bucket: u.Host}
	allowed, known := parameters[a.Scheme]
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case !known:
		return Address{}, errors.New("the URL must begin with s3://, gs://, azblob:// or file://")
	case u.User != nil:
		return Address{}, errors.New("the URL has a login, but " + noCredentials)
	case err != nil:
		return Address{}, errors.New("the URL's parameters are malformed")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(allowed, name) {
			return Address{}, fmt.Errorf("the URL has the parameter %.30q, but %s:// takes only %v; a prefix is the URL's path, and %s",
				name, a.Scheme, allowed, noCredentials)
		}
	}

	if a.Scheme == Folder {
		if a.Bucket = filepath.Clean(u.Path); u.Host != "" || !filepath.IsAbs(a.Bucket) || a.Bucket == "/" {
			return Address{}, errors.New("a folder is written with three slashes and its whole path, as in file:///var/archive")
		}
		return a, nil
	}
	if path := strings.Trim(u.Path, "/"); path != "" {
		a.Prefix = path + "/"
	}
	a.Endpoint, a.Region, a.KMSKey = query.Get("endpoint"), query.Get("region"), query.Get("kmskeyid")
	a.Account, a.PathStyle = query.Get("storage_account"), query.Get("use_path_style") == "true"
	if !slices.Contains([]string{"", "true", "false"}, query.Get("use_path_style")) {
		return Address{}, errors.New("use_path_style must be true or false")
	}
	return a, a.checkBucket()
}

func (a Address) checkBucket() error {
	switch {
	case !validBucket.MatchString(a.Bucket):
		return errors.New("the URL's host must be the bucket's name, and a server's address goes in the parameter endpoint")
	case !validPrefix.MatchString(a.Prefix):
		return errors.New("each part of the URL's path may have only letters, digits, '-', '_' and, after its start, '.'")
	case a.Endpoint != "" && !isPlainURL(a.Endpoint):
		return errors.New("the endpoint must be like https://storage.example.com, with no login and no parameters")
	case a.Scheme == S3 && a.Region == "" && a.Endpoint == "":
		return errors.New("the URL needs the bucket's region, as in s3://bucket?region=eu-west-1")
	case a.Scheme == Azure && !validAccount.MatchString(a.Account):
		return errors.New("the URL needs the storage account's name, as in azblob://container?storage_account=name")
	}
	return nil
}

func isPlainURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// Credentials is a folder with one credential in each file, as Kubernetes mounts a Secret. They are not variables, since
// a worker passes and lends some of those to runs. If it is empty, the process's own cloud identity is used.
type Credentials string

// TokenFile is the file of a service account's token, for a cloud to exchange.
const TokenFile = "token"

// Path returns the path of one of the files.
func (c Credentials) Path(name string) string { return filepath.Join(string(c), name) }

// Read returns the content of those of the files that exist.
func (c Credentials) Read(names ...string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(c.Path(name))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("reading the archive's credentials: %w", err)
		}
		values[name] = strings.TrimSpace(string(content))
	}
	return values, nil
}

// Lacks is the error for a folder without the files that are wanted.
func (c Credentials) Lacks(wanted string) error {
	return fmt.Errorf("the archive's credentials in %s need %s", string(c), wanted)
}
