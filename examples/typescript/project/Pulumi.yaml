# The project that ../stack.yaml expects in the folder site/ of a repository.
# Run `npm install` here and commit package-lock.json, so that every run gets the same packages.
name: site
runtime: nodejs
