/** All that the sandboxed page may ask for. */
const { contextBridge, ipcRenderer } = require('electron');

contextBridge.exposeInMainWorld('opencl', {
  filter: (name, picture) => ipcRenderer.invoke('filter', name, picture),
});
