// docs/automation.md says how to set Jenkins up for this file. Its logic is in the commands that it runs.
def commit
def sites = []

node('rackwright-disposable') {
    def found = checkout(scm)
    commit = found.GIT_COMMIT
    stage('Changes') {
        // On main a build succeeds only if it deploys, so this is what the approver lets through.
        def since = env.BRANCH_NAME == 'main' ? (found.GIT_PREVIOUS_SUCCESSFUL_COMMIT ?: '') : 'origin/main'
        withEnv(["SINCE=${since}"]) {
            sh 'mkdir -p reports && scripts/rackwright changes --since "$SINCE" >reports/changes.txt && cat reports/changes.txt'
        }
        archiveArtifacts 'reports/changes.txt'
        sites = sh(script: 'scripts/rackwright awx sites', returnStdout: true).tokenize('\n')
    }
    stage('Lint, tests and the lab') {
        timeout(time: 90, unit: 'MINUTES') {
            // The captures of real hardware are not in the repository.
            withEnv(['RACKWRIGHT_NO_CAPTURES=1']) {
                sh '.ci/run'
            }
        }
    }
}

if (env.BRANCH_NAME != 'main' || env.CHANGE_ID || !sites) {
    return
}

stage('Approval') {
    timeout(time: 7, unit: 'DAYS') {
        input(message: "Deploy ${commit}? changes.txt says what it does.", submitter: 'rackwright-operators')
    }
}

lock(resource: 'rackwright-deployment') {
    milestone(1) // Once a build has passed this, no older one can.
    node('rackwright-deploy') {
        deleteDir()
        if (checkout(scm).GIT_COMMIT != commit) {
            error "The checkout is not ${commit}, which was approved."
        }
        for (site in sites) {
            deploy(site.tokenize(' '), commit)
        }
    }
}

// A line of `rackwright awx sites`: the site's name, and what it needs.
def deploy(List words, String commit) {
    def name = words[0]
    def needs = words.drop(1)
    def awx = [string(credentialsId: "${name}-awx", variable: 'CONTROLLER_OAUTH_TOKEN')]
    def cluster = [file(credentialsId: "${name}-vault", variable: 'ANSIBLE_VAULT_PASSWORD_FILE')]
    if (needs.contains('s3')) {
        cluster.add(usernamePassword(credentialsId: "${name}-state",
                usernameVariable: 'AWS_ACCESS_KEY_ID', passwordVariable: 'AWS_SECRET_ACCESS_KEY'))
    }
    withEnv(["SITE=inventory/${name}", "REPORT=reports/${name}", "COMMIT=${commit}"]) {
        stage("${name}: AWX") {
            withCredentials(awx) {
                sh 'scripts/rackwright awx run "$SITE" --commit "$COMMIT" --before-pulumi'
            }
        }
        withCredentials(cluster) {
            if (needs.contains('pulumi')) {
                stage("${name}: Pulumi") {
                    sh 'scripts/rackwright pulumi "$SITE" up --refresh --yes --non-interactive'
                }
            }
            stage("${name}: validation") {
                try {
                    sshagent(["${name}-ssh".toString()]) {
                        sh 'scripts/rackwright exec -- pytest validation/ --site "$SITE" --report-dir "$REPORT"'
                    }
                } finally {
                    archiveArtifacts(artifacts: "reports/${name}/**", allowEmptyArchive: true)
                    junit(testResults: "reports/${name}/junit.xml", allowEmptyResults: true)
                }
            }
            if (needs.contains('rebuild')) {
                stage("${name}: stale artifacts") {
                    sh 'scripts/rackwright rebuild "$SITE"'
                }
            }
        }
    }
}
