# The numbers of idle Stacks that bench-scale measures at.
FLEETS ?= 1000,10000
bench = go test ./tests/bench -run '^$$' -benchtime=1x -timeout 3h

.PHONY: bench bench-scale

bench: ## Measure speed against the bare Pulumi CLI; the TypeScript row needs Pulumi's Node host on the PATH
	HOLDFAST_FROM_PATH="$$HOLDFAST_FROM_PATH,pulumi-language-nodejs" $(bench) -bench 'Speed|TypeScript'

bench-scale: ## Measure idle fleets, queueing, a second worker and large stacks; Linux only
	$(bench) -bench 'Idle|Queueing|TwoWorkers|Large' -fleets=$(FLEETS)
