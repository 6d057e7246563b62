# Each job pulls this image, or builds it if the Action is used from a branch, so its size is paid on each run.
ARG BASE=python:3.13-slim

# A stage of its own, so that BuildKit runs pip and apt at the same time.
FROM ${BASE} AS packages
COPY requirements/image.txt /tmp/
RUN python -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-cache-dir --no-compile \
    --require-hashes --only-binary=:all: --no-deps --target /opt/merge-gate --requirement /tmp/image.txt

FROM ${BASE}
# Installing git would bring Perl, which only its mail, web and import scripts use. So git's libraries
# are installed, and git is unpacked without its servers and its mail and WebDAV clients. git-lfs, whose
# package depends on git's, is unpacked too.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends openssh-client \
        $(apt-cache depends --important git | awk '/Depends:/ && !/perl|git-man/ { print $2 }') \
    && cd /tmp \
    && apt-get download -qq -o APT::Sandbox::User=root git git-lfs \
    && dpkg-deb --fsys-tarfile git_*.deb | tar -x -C / \
        --exclude=git-daemon --exclude=git-http-backend --exclude=git-shell \
        --exclude=git-http-push --exclude=git-imap-send --exclude=scalar \
        ./usr/lib/git-core ./usr/share/git-core/templates ./usr/share/doc/git/copyright \
    && ln -s ../lib/git-core/git /usr/bin/git \
    && dpkg-deb --fsys-tarfile git-lfs_*.deb | tar -x -C / ./usr/bin/git-lfs ./usr/share/doc/git-lfs/copyright \
    && git lfs install --system --skip-repo \
    && apt-get clean \
    && rm -rf git*.deb /var/lib/apt/lists/*

COPY --from=packages /opt/merge-gate /opt/merge-gate
COPY LICENSE NOTICE entrypoint.py /opt/merge-gate/
COPY merge_gate /opt/merge-gate/merge_gate

# The base has no bytecode, even for the standard library. One real run compiles just what runs import,
# and stops the build if git or a package is broken.
RUN echo /opt/merge-gate > "$(python -c 'import site; print(site.getsitepackages()[0])')/merge-gate.pth" \
    && python -I -m compileall -q /opt/merge-gate/merge_gate \
    && python -I -c 'import github' \
    && python -I -m merge_gate demo > /dev/null \
    && rm -rf /tmp/merge-gate-*

# No USER: only root can write a runner's files. No shell: it drops variables with a hyphen in their name.
# -I keeps the judged checkout and the workflow's PYTHONPATH out of sys.path.
ENTRYPOINT ["python", "-I", "-u", "/opt/merge-gate/entrypoint.py"]
