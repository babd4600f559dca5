// Package pins holds the module files of the Go programs that Holdfast builds
// for development: NAME.mod and NAME.sum for the program NAME.
//
// Programs of different projects have modules of their own, as their dependencies
// conflict. The files are not named go.mod and go.sum, which go:embed refuses. To
// move a pin, run this here, then set the version in ../catalog.go:
//
//	go get -modfile=NAME.mod -tool PACKAGE@VERSION
//
// The pins of controller-gen and the YAML host take general libraries, such as gRPC and
// golang.org/x, at the versions in Holdfast's go.mod, so that those are compiled only once.
//
// It also holds pulumi-nodejs.lock.json, the package-lock.json of
// examples/typescript/project. To move that pin, run this there, and move the result here:
//
//	npm install --package-lock-only --omit-lockfile-registry-resolved
package pins

import "embed"

// Files holds every .mod and .sum file of this folder.
//
//go:embed *.mod *.sum
var Files embed.FS

// NodeLock locks Pulumi's Node SDK, TypeScript and all that they depend on.
//
//go:embed pulumi-nodejs.lock.json
var NodeLock string
