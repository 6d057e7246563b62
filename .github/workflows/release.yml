# Set the repository variable IMAGE_REGISTRY to the host of your GitHub's container registry.
# After the first release, make the package public: a runner pulls it with no login.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: |
          if ! grep -qxF "__version__ = \"${GITHUB_REF_NAME#v}\"" merge_gate/model/version.py; then
            echo "::error file=merge_gate/model/version.py::The version is not that of the tag $GITHUB_REF_NAME."
            exit 1
          fi

  checks:
    needs: version
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  image:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # to push the image
    outputs:
      image: ${{ steps.push.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: push
        name: Build and push
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: |
          image="${REGISTRY:?Set the repository variable IMAGE_REGISTRY.}/${GITHUB_REPOSITORY,,}"
          docker build --tag "$image:$GITHUB_REF_NAME" --tag "$image:${GITHUB_REF_NAME%%.*}" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker push --all-tags "$image"
          echo "image=$(docker inspect --format '{{index .RepoDigests 0}}' "$image:$GITHUB_REF_NAME")" >> "$GITHUB_OUTPUT"

  publish:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # to create the release and move the tags
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.sha }} # on a rerun, the tag has moved
          persist-credentials: false
      - run: make wheel
      - name: Run the wheel outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          python3 -m venv trial
          trial/bin/pip install --quiet --require-hashes --requirement "$GITHUB_WORKSPACE/requirements/image.txt"
          trial/bin/pip install --quiet --no-index "$GITHUB_WORKSPACE"/dist/*.whl
          trial/bin/merge-gate demo --format text
      - name: Point the tags at the image, then publish the wheel
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.image.outputs.image }}
        run: |
          gh auth setup-git
          .ci/pin-release "$GITHUB_REF_NAME" "$IMAGE"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*.whl
