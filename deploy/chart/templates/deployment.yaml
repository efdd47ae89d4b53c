{{- $mountedSecret := include "release-guard.mountedSecret" . -}}
{{- $notify := .Values.notify -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "release-guard.selector" . | nindent 6 }}
  template:
    metadata:
      {{- $checksum := list .Values.policy .Values.tls.clientCA | toJson | sha256sum }}
      {{- $annotations := merge (dict "release-guard.io/policy-checksum" $checksum) (.Values.podAnnotations | default dict) }}
      {{- include "release-guard.labelsAndAnnotations" (list . (dict "annotations" $annotations)) | nindent 6 }}
    spec:
      serviceAccountName: release-guard
      priorityClassName: {{ .Values.priorityClassName | default "release-guard" }}
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "release-guard.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $key, $value := dict "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations "affinity" .Values.affinity }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: release-guard
          image: {{ include "release-guard.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --registered-only
            - --policy=/etc/release-guard/policy/policy.yaml
            - --log-level={{ .Values.logLevel }}
            - --retention={{ .Values.audit.retention }}
            - --max-records-per-namespace={{ int .Values.audit.maxPerNamespace }}
            - --max-records={{ int .Values.audit.maxRecords }}
            {{- if $mountedSecret }}
            - --tls-cert=/etc/release-guard/tls/tls.crt
            - --tls-key=/etc/release-guard/tls/tls.key
            {{- else }}
            - --ca-lifetime={{ .Values.tls.caLifetime }}
            - --cert-lifetime={{ .Values.tls.certLifetime }}
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/release-guard/policy/client-ca.crt
            {{- else if .Values.tls.clientNames }}
            {{- fail "tls.clientNames needs tls.clientCA" }}
            {{- end }}
            {{- range .Values.tls.clientNames }}
            - {{ print "--client-name=" . | quote }}
            {{- end }}
            {{- range $key, $value := .Values.commonLabels }}
            - {{ printf "--label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- /* The kubelet would put a variable's value in place of $(NAME). It reads $$ as $. */}}
            {{- range $key, $value := .Values.commonAnnotations }}
            - {{ printf "--annotation=%s=%s" $key $value | replace "$" "$$" | toJson }}
            {{- end }}
            {{- if .Values.openReports.enabled }}
            - --open-reports
            {{- end }}
            {{- if $notify.secretName }}
            - --notify-format={{ $notify.format | default "cloudevents" }}
            {{- with $notify.verdicts }}
            - --notify-on={{ join "," . }}
            {{- end }}
            {{- end }}
          {{- with $notify.secretName }}
          env:
            - name: RELEASE_GUARD_NOTIFY_URL
              valueFrom:
                secretKeyRef:
                  name: {{ quote . }}
                  key: {{ $notify.secretKey | default "url" | quote }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: 8443
            - name: health
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: policy
              mountPath: /etc/release-guard/policy
              readOnly: true
            {{- if $mountedSecret }}
            - name: tls
              mountPath: /etc/release-guard/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: release-guard-policy
        {{- with $mountedSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
