/**
 * `clhost/service/preload`: passes a page's ports to the main process, which decides whether the page
 * may have the service. It needs only `electron`, so it can also be a window's preload as it is.
 */
interface PortRequest {
  readonly data: unknown;
  readonly ports: readonly { postMessage(message: unknown): void }[];
  preventDefault(): void;
}

declare function addEventListener(type: string, listener: (event: PortRequest) => void): void;

// A sandboxed preload has no `import`.
const { ipcRenderer } = require('electron') as {
  ipcRenderer: {
    invoke(channel: string): Promise<unknown>;
    postMessage(channel: string, message: null, ports: unknown[]): void;
  };
};

addEventListener('clhost:service', (event) => {
  event.preventDefault();
  const channel = `clhost:service:${String(event.data)}`;
  const ports = [...event.ports];
  ipcRenderer.invoke(channel).then(
    () => ipcRenderer.postMessage(channel, null, ports),
    () => ports[0]?.postMessage('unconnected'),
  );
});
