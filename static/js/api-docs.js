const root = document.getElementById("api");
const csrfToken = document.querySelector("meta[name=csrf-token]")?.content ?? "";

window.SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, "X-CSRFToken": csrfToken } }),
});
